from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigside.config import Config, load
from rigside.errors import InputError
from rigside.settings import parse_settings, with_keys

TARGET = '[[target]]\nname = "bob"\nsource = "udp://127.0.0.1:6000"\n'


def loaded(folder, text):
    (folder / "rigside.toml").write_text(text)
    return load(folder / "rigside.toml")


def test_the_defaults_stay_on_loopback(tmp_path):
    config = load(None)
    assert (config.sources, config.publish.zeromq, config.publish.udp) == (
        ["udp://127.0.0.1:5555"],
        "tcp://127.0.0.1:5556",
        (),
    )
    assert config.data_dir == str(tmp_path / "state" / "rigside")
    assert loaded(tmp_path, "") == config


def test_paths_start_at_the_files_folder(tmp_path):
    config = loaded(tmp_path, f'\ufeffdata_dir = "data"\n{TARGET}model = "bob.npz"')
    assert (config.data_dir, config.target[0].model) == (str(tmp_path / "data"), str(tmp_path / "bob.npz"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("datadir = 'x'", "unknown key `datadir`"),
        ("[publish]\nudp = '127.0.0.1:1'", "publish.udp"),
        ("[publish]\nudp = ['127.0.0.1']", "`udp`"),
        ("[record]\nbudget_gb = 0", "budget_gb"),
        ("[web]\nlisten = '8750'", "`listen`"),
        ("[[target]]\nname = 'bob'", "missing key `source`"),
        (TARGET + "id = 70000", "id"),
        (TARGET + 'struct = "I3h"', "`struct`"),
        (TARGET + 'format = "struct"', "`struct`"),
        (TARGET + "axis_columns = [1, 2]", "`axis_columns`"),
        (TARGET + 'time_unit = "min"', "time_unit"),
        (TARGET.replace("udp://127.0.0.1:6000", "serial:///dev/ttyACM0?speed=9600"), "unknown key `speed`"),
        (TARGET.replace("udp://127.0.0.1:6000", "serial://ttyACM0"), "`source`"),
        (TARGET + 'format = "text"\n' + TARGET.replace("bob", "rob") + "id = 1", "needs its own"),
        (TARGET.replace("6000", "99999"), "`source`"),
        (TARGET.replace("udp", "tcp"), "`source`"),
        (TARGET.replace("0.0", "0.."), "`source`"),
        (TARGET.replace("bob", "../bob"), "`name`"),
        (TARGET + TARGET.replace("6000", "6001"), "`name`"),
        (TARGET + TARGET.replace("bob", "bob-1") + "id = 4", "`name`"),
        (TARGET + TARGET.replace("bob", "rob"), "`id`"),
        ("data_dir = ", "rigside.toml"),
        ("a = " + "[" * 5000, "rigside.toml"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_key_is_named(tmp_path, text, named):
    with pytest.raises(InputError, match=named):
        loaded(tmp_path, text)


def test_a_setting_is_toml_or_else_a_string():
    [target] = with_keys(Config(), parse_settings(["id=3", "model=my dummy.npz", "name=bob"])).target
    assert (target.id, target.model, target.name) == (3, "my dummy.npz", "bob")


@given(st.sampled_from(["name", "source", "id", "model", "other"]), st.text())
def test_any_setting_is_taken_or_refused_clearly(key, value):
    with suppress(InputError):
        assert len(with_keys(Config(), parse_settings([f"{key}={value}"])).target) == 1
