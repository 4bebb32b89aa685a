from tests.compatibility.names import current_names, lost, released_names


def test_every_released_name_is_still_there():
    assert lost(released_names(), current_names()) == []


def test_a_lost_name_is_noticed():
    released = {"command hunt": ["--seed"], "transform old": []}
    current = {"command hunt": ["--new"], "transform new": []}
    assert lost(released, current) == ["transform old", "command hunt: --seed"]
