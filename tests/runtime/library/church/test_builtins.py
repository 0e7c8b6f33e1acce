import pytest
from helpers import Outcome, evaluate

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.church.printing import shown


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(map round '(2.5 -2.5 0.49999999999999994))", "(3 -2 0)"),
        (
            "(list (ceil 1.2) (abs -2) (expt 2 10) (max 1 3 2) (min 4 2) (atan2 0 1))",
            "(2 2 1024 3 2 0)",
        ),
        ("(list (sum '(1 2)) (prod '(2 3)) (mean '(1 2)) (variance '(1 3)))", "(3 6 1.5 1)"),
        ("(list (< 1 3 2) (.<. 1 3 2) (soft= 1 1.05 .1))", "(#t #f #t)"),
        ("(list (all '(#t #f)) (any '(#t #f)) (none '(#f)))", "(#f #t #t)"),
        ("(list (pair 1 (pair 2 3)) (rest '(1 . 2)) (pair '(1) '(2)))", "((1 2 . 3) 2 ((1) 2))"),
        ("(list (list-ref '(a b) 1) (list-elt '(a b) 1) (list-index '(a b) 'c))", "(b a -1)"),
        (
            "(list (take '(1 2) 5) (drop '(1 2) 1) (last '(1 2)) (but-last '(1 2)))",
            "((1 2) (2) 2 (1))",
        ),
        (
            "(list (range 2 4) (range 3 2) (iota 3 1 2) (make-list 2 'a))",
            "((2 3 4) () (1 3 5) (a a))",
        ),
        ("(list (flatten '(1 (2 (3)) ())) (transpose '((1 2) (3 4))))", "((1 2 3) ((1 3) (2 4)))"),
        (
            "(list (zipT '(1 2) '(a)) (update-list '(1 2) 0 'a) (map-at '(1 4) 1 sqrt))",
            "(((1 a)) (a 2) (1 2))",
        ),
        ("(list (assoc 'b '((a . 1) (b . 2))) (member 2 '(1 3 4) <))", "((b . 2) (3 4))"),
        (
            "(list (unique '((1) (1) 1 #t)) (union '(1 2) '(2 3)) (difference '(1 2) '(2)))",
            "(((1) 1 #t) (1 2 3) (1))",
        ),
        (
            "(list (sort '(10 9 1)) (sort '(1 3 2) <) (sort '(b a)) (sort '(1 3 2) -))",
            "((1 9 10) (3 2 1) (a b) (1 2 3))",
        ),
        (
            "(list (fold list 0 '(1 2)) (foldl list 0 '(1 2)) (foldr list 0 '(1 2)))",
            "((2 (1 0)) ((0 1) 2) ((0 2) 1))",
        ),
        ("(list (map + '(1 2) '(10 20 30)) (partition null? '(1 ())))", "((11 22) ((()) (1)))"),
        ("((compose sqrt +) 7 9)", "4"),
        (
            "(list (((uncurry (lambda (a b) (- a b))) 5) 3) "
            "((curry (lambda (a) (lambda (b) (- a b)))) 5 3))",
            "(2 2)",
        ),
        (
            '(list (string-split "a.b" ".") (string-append \'a "b") (string-slice "abc" 1))',
            "((a b) ab bc)",
        ),
        (
            '(list (string->number "2.5kg") (string->number "x") (number->string 1e21))',
            "(2.5 #f 1e+21)",
        ),
        ("(define g (make-gensym 'x)) (list (g) (g) (gensym) (gensym))", "(x0 x1 g0 g1)"),
        ("(list (gaussian 0 1 7) (gaussian 3 0) (flip .5 #t))", "(7 3 #t)"),
        ("(define (draw) (set-seed 'a) (uniform 0 1)) (= (draw) (draw))", "#t"),
        ("(define a 1) (define (f b) (let ((c 3)) (eval '(+ a b c)))) (list (f 2) (f 3))", "(6 7)"),
        ("(eval (list sqrt 0.25))", "0.5"),
        ("(map eval '(1 (+ 1 1) '(0.5 a) (string-length \"a b\")))", "(1 2 (0.5 a) 3)"),
        ("(define x (eval '(let ((x 2)) x))) (eval '(define x 5)) x", "2"),
    ],
)
def test_values(program, expected):
    assert shown(evaluate(program, language="church")) == expected


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("(first '())", r"first needs a list that is not empty, but got \(\)"),
        ("(list-ref '(a) 1)", "list-ref found no item 1"),
        ("(sum '(1 #t))", "sum needs a number, but got #t"),
        ("(map 1 '(1))", "map needs a function, but got 1"),
        ("(repeat 1.5 flip)", "repeat needs a whole number"),
        ("(flip 2)", "flip's parameter `p`"),
        ("(multinomial '(a b) '(1))", "2 values, but 1 probabilities"),
        ("(uniform-draw '())", "uniform-draw needs a list that is not empty"),
        ("(dirichlet '(1 -1))", "dirichlet needs a list of positive numbers"),
        ("(condition #t)", "only inside a query"),
        ("(barplot '(1 2))", "barplot needs a list of labels"),
        ("(eval 'Infer)", "`Infer` is not defined"),
        ("(eval '__builtins__)", "`__builtins__` is not defined"),
    ],
)
def test_errors_use_church_names(program, message):
    with pytest.raises(WebPPLError, match=message):
        evaluate(program, language="church")


def test_eval_compiles_an_expression_once():
    outcome = Outcome("(repeat 50 (lambda () (eval '(+ 1 ,(uniform 0 1)))))", language="church")
    assert len(set(outcome.value)) == 50 and len(outcome.session.sources) == 2


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("(define (f xs b) (first '())) (f '(1 a) #t)", 'f(xs = (1 "a"), b = #t)'),
        ("(define g '(1 2)) (g 1)", "g is not a function: it is (1 2)"),
        ("(flip #t)", "but it is #t"),
        ("(multinomial '(a b) '(1 -1))", "but it is (1 -1)"),
        ("(sample-discrete '(0 0))", "sum to zero: (0 0)"),
    ],
)
def test_errors_show_values_in_churchs_form(program, words):
    with pytest.raises(WebPPLError) as caught:
        evaluate(program, language="church")
    assert words in str(caught.value)


def test_display_prints_each_argument_on_a_line():
    assert Outcome("(display 'a '(1 #t))", language="church").printed == "a\n(1 #t)\n"


@pytest.mark.parametrize(
    ("plot", "label"),
    [
        ("hist '(#t #t #f)", "#t"),
        ("barplot '(((a b) c) (.25 .75))", "(a b)"),
        ("density '(1 2 4)", "density"),
        ("scatter '((1 . 2) (3 77))", "77"),
        ("lineplot '((1 2) (3 77))", "77"),
    ],
)
def test_plots_have_their_title_and_labels(plot, label):
    printed = Outcome(f'({plot} "My title")', language="church").printed
    assert "My title" in printed and label in printed


def test_files(tmp_path):
    path = (tmp_path / "a.csv").as_posix()
    program = f'(write-csv \'((a 1)) "{path}") (list (read-csv "{path}") (read-file "{path}"))'
    assert evaluate(program, language="church") == [[["a", "1"]], "a,1\n"]
