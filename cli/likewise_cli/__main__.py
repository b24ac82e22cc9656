from likewise_cli.main import main

main()
