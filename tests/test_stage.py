"""What the benchmarks do to a cache's policy while they fill it."""

from benchmarks.rig.stage import without_candidates
from likewise.policy import Policy
from tests.support.served import Served


class Unstarted(Served):
    def apply(self, **spec):
        self._write(spec)


def test_filling_matches_nothing_and_leaves_the_policy_as_it_was(tmp_path):
    served = Unstarted(tmp_path, "http://127.0.0.1:1", lookupTimeout=None, match={"auditRate": 0.02})
    before = served.policy_file.read_text()
    with without_candidates(served):
        match = Policy.model_validate({"spec": served._spec}).spec.match
    assert (match.min_similarity, match.audit_rate) == (1, 0.02)
    assert served.policy_file.read_text() == before
