"""`likewise demo`: the real cache before a stand-in model."""


def demo() -> None:
    """Ask the real cache some questions, before a stand-in model. Needs no API key."""
    import asyncio

    from likewise_cli.tour import tour

    asyncio.run(tour())
