; What each call finds out before compiled code may run: NumPy's error settings, whether the code's
; assumptions hold, and its inputs.

; Whether NumPy's error settings let compiled code run. Python is asked only about new settings.
define internal i1 @errors_are_quiet() {
start:
  %settings.slot = alloca ptr
  %variable = load ptr, ptr @lw_process[Process.error_settings]
  store ptr null, ptr %settings.slot
  call i32 @PyContextVar_Get(ptr %variable, ptr null, ptr %settings.slot)
  %settings = load ptr, ptr %settings.slot
  %known = load ptr, ptr @lw_process[Process.quiet_settings]
  %same = icmp eq ptr %settings, %known
  br i1 %same, label %done, label %ask
ask:
  %is_quiet = load ptr, ptr @lw_process[Process.is_quiet]
  %answer = call ptr @PyObject_Vectorcall(ptr %is_quiet, ptr null, i64 0, ptr null)
  %yes = icmp eq ptr %answer, @_Py_TrueStruct
  call void @Py_DecRef(ptr %answer)
  br i1 %yes, label %remember, label %done
remember:
  %old = load ptr, ptr @lw_process[Process.quiet_settings]
  store ptr %settings, ptr @lw_process[Process.quiet_settings]
  br label %done
done:
  %quiet = phi i1 [true, %start], [false, %ask], [true, %remember]
  %spare = phi ptr [%settings, %start], [%settings, %ask], [%old, %remember]
  call void @Py_DecRef(ptr %spare)
  ret i1 %quiet
}

; Fills `slots`, which start as null, with new references. Stops at the first probe that fails.
define internal i1 @probes_hold(ptr %entry, ptr %slots) {
start:
  %probes = load ptr, ptr %entry[Entry.probes]
  %count = load i64, ptr %entry[Entry.probe_count]
  br label %test
test:
  %index = phi i64 [0, %start], [%next, %probe_one]
  %all = icmp eq i64 %index, %count
  br i1 %all, label %done, label %probe_one
probe_one:
  %probe = getelementptr [$sizeof.Probe x i8], ptr %probes, i64 %index
  %holds = call i1 @probe_holds(ptr %probe, ptr %slots)
  %next = add i64 %index, 1
  br i1 %holds, label %test, label %done
done:
  ret i1 %all
}

define internal i1 @probe_holds(ptr %probe, ptr %slots) {
start:
  %kind = load i64, ptr %probe[Probe.kind]
  %key = load ptr, ptr %probe[Probe.key]
  %position = load i64, ptr %probe[Probe.owner_slot]
  %is_fixed = icmp slt i64 %position, 0
  %in_slot = getelementptr ptr, ptr %slots, i64 %position
  %owner.slot = select i1 %is_fixed, ptr %probe[Probe.owner], ptr %in_slot
  %owner = load ptr, ptr %owner.slot
  switch i64 %kind, label %judge [
    i64 $ProbeKind.KEY, label %by_key
    i64 $ProbeKind.FIELD, label %field
    i64 $ProbeKind.ATTRIBUTE, label %attribute
  ]
by_key:
  %item = call ptr @PyDict_GetItemWithError(ptr %owner, ptr %key)
  br label %judge
field:
  %offset = ptrtoint ptr %key to i64
  %address = getelementptr i8, ptr %owner, i64 %offset
  %word = load ptr, ptr %address
  br label %judge
judge:
  %found = phi ptr [%owner, %start], [%item, %by_key], [%word, %field]
  %passes = call i1 @passes_test(ptr %probe, ptr %slots, ptr %found)
  ret i1 %passes
attribute:
  %value = call ptr @PyObject_GetAttr(ptr %owner, ptr %key)
  %missing = icmp eq ptr %value, null
  br i1 %missing, label %failed, label %judge_attribute
failed:
  %look_up_errors = load ptr, ptr @lw_process[Process.look_up_errors]
  %matches = call i32 @PyErr_ExceptionMatches(ptr %look_up_errors)
  %absent = icmp ne i32 %matches, 0
  br i1 %absent, label %clear, label %raised
raised:
  ret i1 false
clear:
  call void @PyErr_Clear()
  br label %judge_attribute
judge_attribute:
  %attribute_passes = call i1 @passes_test(ptr %probe, ptr %slots, ptr %value)
  call void @Py_DecRef(ptr %value)
  ret i1 %attribute_passes
}

define internal i1 @passes_test(ptr %probe, ptr %slots, ptr %found) alwaysinline {
start:
  %expected = load ptr, ptr %probe[Probe.expected]
  %test = load i64, ptr %probe[Probe.test]
  %same = icmp eq ptr %found, %expected
  %by_address = icmp eq i64 %test, $ProbeTest.IS
  br i1 %by_address, label %identity, label %require_object
identity:
  ret i1 %same
require_object:
  %missing = icmp eq ptr %found, null
  br i1 %missing, label %no, label %choose
choose:
  %position = load i64, ptr %probe[Probe.slot]
  %slot = getelementptr ptr, ptr %slots, i64 %position
  switch i64 %test, label %relation [
    i64 $ProbeTest.EQUAL, label %equality
    i64 $ProbeTest.KEEP, label %keep
  ]
equality:
  %equal = call i1 @lw_is_same_constant(ptr %found, ptr %expected)
  ret i1 %equal
keep:
  call void @Py_IncRef(ptr %found)
  store ptr %found, ptr %slot
  ret i1 true
relation:
  %kept = load ptr, ptr %slot
  %is_twin = icmp eq ptr %found, %kept
  %wants_twin = icmp eq i64 %test, $ProbeTest.TWIN
  %related = icmp eq i1 %is_twin, %wants_twin
  ret i1 %related
no:
  ret i1 false
}

define i1 @lw_is_same_constant(ptr %object, ptr %expected) {
  %same = icmp eq ptr %object, %expected
  br i1 %same, label %yes, label %types
types:
  %type = load ptr, ptr %object[Object.type]
  %expected_type = load ptr, ptr %expected[Object.type]
  %same_type = icmp eq ptr %type, %expected_type
  br i1 %same_type, label %compare, label %no
compare:
  %answer = call i32 @PyObject_RichCompareBool(ptr %object, ptr %expected, i32 $Py_EQ)
  call void @PyErr_Clear()
  %equal = icmp eq i32 %answer, 1
  ret i1 %equal
yes:
  ret i1 true
no:
  ret i1 false
}
