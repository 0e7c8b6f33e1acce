from pathlib import Path

MODEL = """
var heads = function(n) { n == 0 ? 0 : (flip() ? 1 : 0) + heads(n - 1) }
var d = Infer({method: 'enumerate'}, function() { heads(argv.n) + shift[0] })
Math.exp(d.score(11)).toFixed(3)
"""


def test_the_listing_shows_cps_and_runs(write, command, python):
    write("m.wppl", MODEL)
    write("shift.json", "[10]")
    listing = command("compile", "m.wppl", "--data", "shift=shift.json").out
    assert "def heads(n=None):" in listing and "def _cps_heads(_k, _a, n=None):" in listing
    write("m.py", listing)
    assert python("m.py", "--n", "3") == (0, "0.375\n", "")


def test_webppls_flags_write_a_file_that_takes_a_seed(write, command, python):
    write("m.wppl", "gaussian(0, 1)")
    assert command("m.wppl", "--compile", "--out", "o.py").out == "Wrote Python code to o.py\n"
    assert python("o.py", "--random-seed", "4").out == command("m.wppl", "--random-seed", "4").out
    command("m.wppl", "--compile")
    assert Path("tmp.py").read_text() == Path("o.py").read_text()


def test_a_compiled_model_does_not_see_pythons_names(write, command, python):
    write("m.wppl", "len([1])")
    command("compile", "m.wppl", "--out", "m.py")
    status, _, err = python("m.py")
    assert status == 1 and "len is not defined" in err and "Traceback" not in err


def test_a_syntax_error_is_located(write, command):
    write("m.wppl", "1 +\n)")
    assert command("compile", "m.wppl").err.startswith("m.wppl:2:1: error: syntax error")
