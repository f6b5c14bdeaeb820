from porting import assert_same


def test_the_port_gives_pytorchs_result(outcomes, case):
    file, name = case
    expected, actual = outcomes[file]
    assert "raised" not in expected, expected["message"]
    assert "raised" not in actual, actual["message"]
    assert_same(expected[name], actual[name])
