import published
from boatyard import generate, read_label, read_manifest, read_pass_rates
from boatyard.hub.incoming.pull import pull
from boatyard.hub.outgoing.push import push
from hub.image_registry import running_registry
from projects import SAMPLE, digests, trial
from published import NAME, rate, state
from tiers import slow

hub = published.hub


@slow("builds an image, and pushes it")
def test_published_tasks_stand_on_the_pushed_image_and_stay_verified(hub, tmp_path):
    tasks = tmp_path / "tasks"
    generate(SAMPLE, tasks, limit=2)
    name = min(digests(tasks))
    rate(tasks / name, "1", (1, 0))
    before, out = state(tasks), tmp_path / "out"
    with running_registry(tmp_path / "registry") as registry:
        place = f"{registry.address}/tasks"
        assert push(tasks, NAME, image_registry=place, dry_run=True).images
        assert registry.get("_catalog").json() == {"repositories": []}
        (image,) = push(tasks, NAME, image_registry=place).images
        assert push(tasks, NAME, image_registry=place).commits == 0
        pull(NAME, out)
        assert trial(out / name).rewards == {"reward": 1}

    assert state(tasks) == before
    assert f"FROM {image}" in (out / name / "environment/Dockerfile").read_text()
    assert {read_label(out / each).status for each in digests(tasks)} == {"verified"}
    assert {task.name: task.digest for task in read_manifest(out).tasks} == digests(out)
    assert read_pass_rates(out / name) == read_pass_rates(tasks / name)
