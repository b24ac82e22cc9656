from prometheus_client.parser import text_string_to_metric_families

from tests.operator.installation import HTTP
from tests.support.monitoring import unexported


def test_the_operator_exports_what_the_chart_queries(site):
    families = text_string_to_metric_families(
        HTTP.get(f"http://127.0.0.1:{site.replicas[0].admin}/metrics").text
    )
    assert not unexported([each for family in families for each in family.samples], by_operator=True)
