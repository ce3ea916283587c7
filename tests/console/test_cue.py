import pytest

pytestmark = pytest.mark.realtime

STEPS = """async (snapshots) => {
    const from = document.querySelector("script[type=module]").src;
    const { scanCue, withRelease } = await import(new URL("cue/timeline.js", from));
    const release = withRelease();
    return snapshots.map((news) => release(scanCue(news, 0, 3)).step);
}"""


def test_she_breathes_at_once_though_a_test_pulse_is_due(service, context):
    page = context.new_page()
    page.goto(service.url)
    scan = {"known": True, "kind": "volume", "duration_s": 13, "light_possible": True}
    snapshots = [
        scan | {"phase": "acquiring", "acquiring_left_s": 0},
        scan | {"phase": "saving", "test_pulse_due": True},
        scan | {"phase": "saving", "light_possible": False},
    ]

    assert page.evaluate(STEPS, snapshots) == ["hold", "still", "breathe"]
