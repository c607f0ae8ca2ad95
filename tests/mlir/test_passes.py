"""Each pass on MLIR: where it must fire, and where it must not."""

import pytest

from tests.support.filecheck import check_pass


def function(body, results=""):
    parameters = "%a: memref<?xi64>, %b: memref<?xi64>, %n: index, %x: i64, %y: i64, %c: i1"
    constants = "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index"
    return f"func.func @f({parameters}) {results} {{\n{constants}\n{body}\n}}"


def loop(body, checks):
    return function(f"scf.for %i = %zero to %n step %one {{\n{body}\n}}\nreturn\n{checks}")


def test_licm_takes_each_operation_as_far_as_it_can_go():
    check_pass(
        "licm",
        loop(
            """
        scf.for %j = %zero to %n step %one {
          %p = arith.muli %x, %y : i64
          %k = arith.index_cast %i : index to i64
          %s = arith.addi %p, %k : i64
          memref.store %s, %b[%j] : memref<?xi64>
        }""",
            """
        // CHECK: arith.muli
        // CHECK: scf.for
        // CHECK: arith.addi
        // CHECK: scf.for
        // CHECK-NEXT: memref.store""",
        ),
    )


DIVISION = "%q = arith.divsi %x, %y : i64\nmemref.store %q, %a[%i] : memref<?xi64>"


def test_licm_puts_what_may_trap_behind_the_entry_test():
    check_pass(
        "licm",
        loop(DIVISION, "// CHECK: scf.if\n// CHECK-NEXT: arith.divsi\n// CHECK-NEXT: scf.for"),
    )


def test_licm_leaves_what_may_trap_after_a_store():
    body = f"memref.store %x, %b[%i] : memref<?xi64>\n{DIVISION}"
    check_pass("licm", loop(body, "// CHECK: scf.for\n// CHECK: arith.divsi"))


def test_licm_leaves_a_clobbered_load_and_an_allocation():
    check_pass(
        "licm",
        loop(
            """
        %v = memref.load %a[%zero] : memref<?xi64>
        %t = memref.alloc() : memref<3xi64>
        memref.store %v, %b[%i] : memref<?xi64>""",
            """
        // CHECK: scf.for
        // CHECK-NEXT: memref.load
        // CHECK-NEXT: memref.alloc""",
        ),
    )


def test_licm_on_blocks_makes_a_preheader_and_tests_before_it_divides():
    body = f"%p = arith.muli %x, %x : i64\n{DIVISION}\nmemref.store %p, %b[%i] : memref<?xi64>"
    checks = (
        "// CHECK: arith.muli\n// CHECK: cf.cond_br\n// CHECK: arith.divsi\n"
        "// CHECK: cf.cond_br\n// CHECK-NOT: arith.divsi"
    )
    check_pass("lower,licm", loop(body, checks))


def test_dce_removes_a_dead_carried_value_and_a_whole_loop():
    check_pass(
        "dce",
        function(
            """
        %s, %t = scf.for %i = %zero to %n step %one iter_args(%p = %x, %q = %y) -> (i64, i64) {
          %p2 = arith.addi %p, %x : i64
          %q2 = arith.muli %q, %p : i64
          scf.yield %p2, %q2 : i64, i64
        }
        scf.for %j = %zero to %n step %one { %v = memref.load %a[%j] : memref<?xi64> }
        return %s : i64
        // CHECK: iter_args({{[^,]*}}) -> (i64)
        // CHECK-NOT: arith.muli
        // CHECK-NOT: scf.for""",
            "-> i64",
        ),
    )


def test_dce_keeps_what_may_trap_or_never_end():
    check_pass(
        "dce",
        function("""
        %q = arith.divsi %x, %y : i64
        scf.while : () -> () { scf.condition(%c) } do { scf.yield }
        return
        // CHECK: arith.divsi
        // CHECK: scf.while"""),
    )


def test_dce_removes_a_dead_block_argument():
    check_pass(
        "dce",
        function(
            """
        cf.br ^next(%x, %y : i64, i64)
      ^next(%p: i64, %q: i64):
        return %q : i64
        // CHECK: cf.br ^{{.*}}(%y : i64)""",
            "-> i64",
        ),
    )


def test_equalities_hold_where_they_dominate_and_only_there():
    check_pass(
        "equalities,fold",
        function(
            """
        %same = arith.cmpi eq, %x, %y : i64
        cf.assert %same, "equal"
        %three = arith.constant 3 : i64
        %unit = arith.constant 1 : i64
        %is = arith.cmpi eq, %y, %three : i64
        scf.if %is {
          %sum = arith.addi %x, %unit : i64
          memref.store %sum, %a[%zero] : memref<?xi64>
        }
        return %y : i64
        // CHECK: %[[FOUR:.*]] = arith.constant 4
        // CHECK: memref.store %[[FOUR]]
        // CHECK: return %x""",
            "-> i64",
        ),
    )


def test_two_different_constants_make_a_scope_unreachable():
    check_pass(
        "equalities,fold",
        function("""
        %first = arith.cmpi eq, %n, %zero : index
        %second = arith.cmpi eq, %n, %one : index
        scf.if %first { scf.if %second { memref.store %x, %a[%n] : memref<?xi64> } }
        return
        // CHECK-NOT: memref.store"""),
    )


@pytest.mark.parametrize(("number", "stored"), [("2.0", "%k"), ("0.0", "%v")])
def test_a_float_is_replaced_only_by_a_constant_that_equals_nothing_else(number, stored):
    check_pass(
        "equalities",
        f"""func.func @f(%v: f64, %m: memref<f64>) {{
        %k = arith.constant {number} : f64
        %is = arith.cmpf oeq, %v, %k : f64
        scf.if %is {{ memref.store %v, %m[] : memref<f64> }}
        return
    }}
    // CHECK: memref.store {stored}""",
    )


def test_fold_keeps_every_bit():
    check_pass(
        "fold",
        """func.func @f(%v: f64) -> (f64, f64) {
        %zero = arith.constant 0.0 : f64
        %one = arith.constant 1.0 : f64
        %sum = arith.addf %v, %zero : f64
        %product = arith.mulf %v, %one : f64
        return %sum, %product : f64, f64
    }
    // CHECK: return %sum, %v""",
    )


def test_fold_repeats_a_load_only_after_a_store_that_may_overlap():
    check_pass(
        "fold",
        function(
            """
        %p = memref.load %a[%n] : memref<?xi64>
        %q = memref.load %a[%n] : memref<?xi64>
        memref.store %q, %b[%zero] : memref<?xi64>
        %r = memref.load %a[%n] : memref<?xi64>
        return %r : i64
        // CHECK: memref.load
        // CHECK-NEXT: memref.store
        // CHECK-NEXT: memref.load""",
            "-> i64",
        ),
    )


RECURSION = """
func.func {} @g(%n: index, %kept: i64, %passed: i64, %trap: i64) -> (i64, i64) {{
  %one = arith.constant 1 : index
  %less = arith.subi %n, %one : index
  %more = arith.cmpi sgt, %n, %one : index
  %q = arith.divsi %kept, %trap : i64
  %r:2 = scf.if %more -> (i64, i64) {{
    %s:2 = func.call @g(%less, %kept, %passed, %trap) : (index, i64, i64, i64) -> (i64, i64)
    %t = arith.muli %s#1, %passed : i64
    scf.yield %s#0, %t : i64, i64
  }} else {{
    scf.yield %kept, %passed : i64, i64
  }}
  return %r#0, %r#1 : i64, i64
}}
func.func @f(%n: index, %x: i64) -> i64 {{
  %r:2 = func.call @g(%n, %x, %x, %x) : (index, i64, i64, i64) -> (i64, i64)
  return %r#0 : i64
}}
"""


def test_signatures_lose_what_only_goes_round_a_recursion():
    checks = "// CHECK: @g(%n: index, %kept: i64, %trap: i64) -> i64\n// CHECK-NOT: arith.muli"
    check_pass("signatures", RECURSION.format("private") + checks)


def test_the_signature_of_a_public_function_stays():
    checks = "// CHECK: %passed: i64, %trap: i64) -> (i64, i64)\n// CHECK: arith.muli"
    check_pass("signatures", RECURSION.format("") + checks)
