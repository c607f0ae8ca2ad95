"""Reading MLIR: what is kept, and what bad input is told."""

import pytest

from loopwright.ir.text import ParseError, parse, print_module

UNKNOWN = """
func.func @f(%x: !my.type<3, "a>b">) -> i32 attributes {kept = #my.attr<[1, 2]>} {
  %y = "my.op"(%x) ({
  ^bb0(%z: tensor<4x?xf32>):
    "my.end"() : () -> ()
  }) {flag} : (!my.type<3, "a>b">) -> i32
  return %y : i32
}
"""


def test_unknown_operations_types_and_attributes_are_kept():
    text = print_module(parse(UNKNOWN))
    for piece in ('!my.type<3, "a>b">', "#my.attr<[1, 2]>", '"my.op"', "tensor<4x?xf32>", "{flag}"):
        assert piece in text
    assert print_module(parse(print_module(parse(text), generic=True))) == text


def test_line_ends_and_tabs_change_nothing():
    saved = UNKNOWN.replace("  ", "\t").replace("\n", "\r\n")
    assert print_module(parse(saved)) == print_module(parse(UNKNOWN))


def function(*lines):
    return "\n".join(["func.func @f(%x: i32, %c: i1) {", *lines, "}"])


#: The text, the line of the error, and words of its cause.
BAD = {
    "undefined value": (function("%y = arith.addi %x, %z : i32", "return"), 2, "%z is not defined"),
    "wrong type": (function("%y = arith.addf %x, %x : i32", "return"), 2, "needs floats"),
    "use before definition": (
        function("%y = arith.addi %z, %x : i32", "%z = arith.addi %x, %x : i32", "return"),
        2,
        "does not dominate",
    ),
    "no dominance": (
        function(
            "cf.cond_br %c, ^a, ^b",
            "^a: %y = arith.addi %x, %x : i32 cf.br ^b",
            "^b: %z = arith.addi %y, %y : i32 return",
        ),
        4,
        "does not dominate",
    ),
    "forwarded operands": (
        function("cf.br ^a(%x : i32)", "^a(%y: f32):", "return"),
        2,
        "forwarded operands of type (f32)",
    ),
    "yield": (
        function(
            "%y = scf.if %c -> i32 {", "scf.yield %c : i1", "} else { scf.yield %x : i32 } return"
        ),
        3,
        "forwarded operands of type (i32)",
    ),
    "return": (function("return %x : i32"), 2, "operands of type ()"),
    "unknown callee": (function("func.call @g() : () -> ()", "return"), 2, "is no function"),
    "unknown custom form": (function("my.op %x", "return"), 2, "has no custom form"),
    "a product of dimensions": ("#m = affine_map<(i, j) -> (i * j)>", 1, "is not affine"),
    "an unknown dimension": ("#m = affine_map<(i) -> (j)>", 1, "'j' is not declared"),
    "a deep map": (f"#m = affine_map<(i) -> ({'(' * 5000}i{')' * 5000})>", 1, "nests deeper"),
    "a long map": (f"#m = affine_map<(i) -> ({' + '.join(['i'] * 5000)})>", 1, "nests deeper"),
    "a bound that is no index": (function("affine.for %i = 0 to %x {} return"), 2, "type (index)"),
    "no step": (function("affine.for %i = 0 to 9 step 0 {} return"), 2, "a positive step"),
    "too few indices": (
        function(
            "%m = memref.alloc() : memref<2xi32>", "affine.store %x, %m[] : memref<2xi32>", "return"
        ),
        3,
        "a map of 0 results",
    ),
    "cut short": ("func.func @f(", 1, "the end of the input"),
    "too deep": (function(*["scf.if %c {"] * 5000), 101, "nests deeper"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_told_where_and_why(name):
    text, line, words = BAD[name]
    with pytest.raises(ParseError, match=rf"^bad\.mlir:{line}:\d+: error: ") as caught:
        parse(text, "bad.mlir")
    assert words in caught.value.cause
