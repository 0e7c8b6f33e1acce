"""`require`, globals, and how a package's errors are shown."""

import json

import pytest

from pywebppl.packages import Packages


def test_files_require_each_other_once(write, run):
    write("p/package.json", '{"name": "p", "main": "src/main"}')
    write("p/src/main.js", "exports.early = 1; exports.all = [require('./a'), require('../lib')]")
    write("p/src/a.js", "console.log('a'); module.exports = require('./main').early")
    write("p/lib/index.js", "module.exports = [require('../src/a.js'), require('./data').n]")
    write("p/lib/data.json", '{"n": 5}')
    assert run("p.all", "--require", "./p").out == "a\n[ 1, [ 1, 5 ] ]\n"


def test_a_file_may_be_required_inside_inference(write, run):
    write("lab.js", "exports.rate = function (i) { return require('./rates.json')[i] }")
    write("rates.json", "[1, 3]")
    program = "expectation(Enumerate(function() { lab.rate(randomInteger(2)) }))"
    assert run(program, "--require", "lab.js").out == "2\n"


def test_javascript_sees_later_packages_and_argv(write, run):
    write("first.js", "global.shared = 1; exports.f = () => second.n + argv.n")
    write("second.js", "exports.n = 20")
    flags = "--require", "first.js", "--require", "second.js", "--", "--n", "300"
    assert run("first.f() + shared + _top.second.n", *flags).out == "341\n"


def test_a_model_sees_a_global_change_unless_it_has_its_own(write, run):
    write("lab.js", "a = b = c = 1; exports.set = function(x) { a = c = x; global.b = x }")
    program = """var c = 7, total = function() { Infer(function() { a + b + c }).support()[0] }
        var before = total(); lab.set(100); [before, total()]"""
    assert run(program, "--require", "lab.js").out == "[ 9, 207 ]\n"


def test_a_packages_webppl_sees_later_packages_and_the_program(write, run):
    write("lib.wppl", "var draw = function() { later.n + (flip(weight) ? bonus() : 0) }")
    write("later.js", "exports.n = 1")
    program = (
        "var weight = 0.25; var bonus = function() { 8 * flip() }; expectation(Enumerate(draw))"
    )
    assert run(program, "--require", "lib.wppl", "--require", "later.js").out == "2\n"


def test_top_is_the_global_object(run):
    program = (
        "[_top.Array.isArray([]), _top.parseInt('7'), _top.eval('1 + 1'), _top.argv.n, _top.no]"
    )
    assert run(program, "--", "--n", "3").out == "[ true, 7, 2, 3, undefined ]\n"


def test_a_model_names_a_function(run):
    program = "var f = function() {}; Object.defineProperty(f, 'name', {value: 'g'}); [f.name, f]"
    assert run(program).out == "[ 'g', [Function: g] ]\n"


def test_a_model_may_use_a_module_of_nodes(write, run):
    write("a.txt", "text")
    assert run("fs.readFileSync('a.txt', 'utf8')", "--require", "fs").out == "text\n"


def test_an_error_shows_the_packages_line_and_its_callers(write, run):
    write("lab.js", "exports.check = function (n) {\n  if (n > 1) throw new Error('too many');\n}")
    status, _, err = run("var f = function() { lab.check(2) }\nf()", "--require", "lab.js")
    assert status == 1 and err.startswith("lab.js:2:14: error: too many\n  2 |   if (n > 1)")
    assert "(n = 2) at lab.js:2\n  f() at model.wppl:1" in err


@pytest.mark.parametrize(
    ("javascript", "said"),
    [
        ("var x = ;", "lab.js:1:9: error: syntax error"),
        ("nowhere + 1", "nowhere is not defined"),
        ("var n = 3; n(1)", "n is not a function: it is 3"),
        ("(function (a, n) { return [a, n(1)] })(1, 3)", "n is not a function: it is 3"),
        ("require('babyparse')", "npm install babyparse"),
        ("require('./other')", "cannot find the module './other'"),
        ("require('child_process').execSync('true')", "`child_process.execSync` is not available"),
        ("require('https').get", None),
        ("new (require('net').Socket)()", "cannot use the network"),
        ("function* unused() {}", None),
        ("(function* () {})()", "a generator is not supported"),
        ("setTimeout(f, 1)", "`setTimeout` is not supported"),
        ("require('fs').writeFileSync('no/such/folder', '')", "there is no folder"),
        ("Map.prototype.extra = 1", "cannot change the built-in Map.prototype"),
        ("(function f() { f() })()", "runaway recursion"),
    ],
)
def test_what_fails_is_named(write, run, javascript, said):
    write("lab.js", javascript)
    status, _, err = run("1", "--require", "lab.js", "--max-depth", "5000")
    assert (status, err) == (0, "") if said is None else status == 1 and said in err


def test_no_name_reaches_python(write, run):
    names = json.dumps("__class__ __globals__ __dict__ __code__ with_this properties".split())
    write(
        "lab.js",
        f"""var values = [function () {{ return this }}, new Map(), require('fs'), global, []];
        exports.found = values.flatMap(value => {names}.filter(name => value[name] !== undefined));
        exports.found.push(global['$ js'], typeof __builtins__)""",
    )
    assert run("lab.found", "--require", "lab.js").out == "[ undefined, 'undefined' ]\n"


def test_a_replay_writes_nothing_twice(write, run):
    write(
        "lab.js",
        "exports.log = function (f) { require('fs').appendFileSync('log', 'x'); return f() + f() }",
    )
    run("Enumerate(function() { lab.log(flip) })", "--require", "lab.js")
    assert open("log").read() == "x"


def test_requiring_a_package_again_reads_its_edits(lab, write):
    run = lab("exports.n = 1; shared = 10")
    write("lab/index.js", "exports.n = 2; shared = 20")
    Packages(run.session, "model.wppl", verbose=False).require("./lab")
    assert run("lab.n + shared") == 22
