; From Python objects to words, checking their types against `Node`s.
;
; An argument is borrowed from the caller, and must match its node exactly, so that the best
; specialisation gets it. With `%adopting`, the object is the result of a call-out instead.

; Returns whether `object` has the node's type. Raises `Thread.work` to its magnitude.
define internal i1 @unbox(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting) {
  %overflow.slot = alloca i32
  %kind = load i64, ptr %node[Node.kind]
  %first = load ptr, ptr %node[Node.first]
  %type = load ptr, ptr %object[Object.type]
  %second_word = getelementptr i64, ptr %words, i64 1
  %is_array = icmp eq i64 %kind, $NodeKind.ARRAY
  br i1 %is_array, label %array, label %other
array:
  %array_fits = call i1 @unbox_array(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting)
  ret i1 %array_fits
other:
  switch i64 %kind, label %number [
    i64 $NodeKind.ANY, label %yes
    i64 $NodeKind.BOOL, label %bool
    i64 $NodeKind.TUPLE, label %tuple
    i64 $NodeKind.CONSTANT, label %constant
    i64 $NodeKind.EITHER, label %either
  ]
number:
  %same_type = icmp eq ptr %type, %first
  br i1 %same_type, label %read, label %no
read:
  %word = load i64, ptr %object[Object.value]
  store i64 %word, ptr %words
  switch i64 %kind, label %yes [
    i64 $NodeKind.INT, label %int
    i64 $NodeKind.LONG, label %long
    i64 $NodeKind.COMPLEX64, label %complex64
    i64 $NodeKind.COMPLEX128, label %complex128
  ]
int:
  %integer = call i64 @PyLong_AsLongLongAndOverflow(ptr %object, ptr %overflow.slot)
  store i64 %integer, ptr %words
  %magnitude = call i64 @llvm.abs(i64 %integer, i1 false)
  call void @note_work(ptr %thread, i64 %magnitude)
  %overflow = load i32, ptr %overflow.slot
  %in_range = icmp eq i32 %overflow, 0
  ret i1 %in_range
long:
  %long_fits = call i1 @unbox_long(ptr %thread, ptr %node, ptr %object, ptr %words)
  ret i1 %long_fits
complex64:
  %upper = lshr i64 %word, 32
  store i64 %upper, ptr %second_word
  ret i1 true
complex128:
  %imaginary = load i64, ptr %object[Object.imaginary]
  store i64 %imaginary, ptr %second_word
  ret i1 true
bool:
  %second = load ptr, ptr %node[Node.second]
  %true = icmp eq ptr %object, %first
  %false = icmp eq ptr %object, %second
  %bit = zext i1 %true to i64
  store i64 %bit, ptr %words
  %is_bool = or i1 %true, %false
  ret i1 %is_bool
tuple:
  %tuple_fits = call i1 @unbox_tuple(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting)
  ret i1 %tuple_fits
constant:
  %equal = call i1 @is_same_constant(ptr %object, ptr %first)
  ret i1 %equal
either:
  %member_fits = call i1 @unbox_either(ptr %thread, ptr %node, ptr %object, ptr %words)
  ret i1 %member_fits
yes:
  ret i1 true
no:
  ret i1 false
}

; One word is unsigned. It takes only what a plain int cannot, and more take only what it cannot.
define internal i1 @unbox_long(ptr %thread, ptr %node, ptr %object, ptr %words) noinline {
  %all = alloca i256
  %status = call i32 @_PyLong_AsByteArray(ptr %object, ptr %all, i64 32, i32 1, i32 1, i32 1)
  call void @PyErr_Clear()
  call void @note_work(ptr %thread, i64 $UNLIMITED)
  %count = load i64, ptr %node[Node.words]
  %bytes = mul i64 %count, 8
  call void @llvm.memcpy(ptr %words, ptr %all, i64 %bytes, i1 false)
  %value = load i256, ptr %all
  %top = ashr i256 %value, 63
  %shifted = add i256 %top, 1
  %is_word = icmp eq i256 %top, 1
  %is_longer = icmp ugt i256 %shifted, 2
  %wants_word = icmp eq i64 %count, 1
  %suits = select i1 %wants_word, i1 %is_word, i1 %is_longer
  %read = icmp eq i32 %status, 0
  %fits = and i1 %read, %suits
  ret i1 %fits
}

define internal void @note_work(ptr %thread, i64 %amount) {
  %work = load i64, ptr %thread[Thread.work]
  %more = call i64 @llvm.smax(i64 %work, i64 %amount)
  store i64 %more, ptr %thread[Thread.work]
  ret void
}

define internal i1 @is_same_constant(ptr %object, ptr %expected) {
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

define internal ptr @child(ptr %node, i64 %index) {
  %children = load ptr, ptr %node[Node.children]
  %child = getelementptr [$sizeof.Node x i8], ptr %children, i64 %index
  ret ptr %child
}

define internal ptr @words_after(ptr %node, ptr %words) {
  %count = load i64, ptr %node[Node.words]
  %after = getelementptr i64, ptr %words, i64 %count
  ret ptr %after
}

define internal i1 @unbox_tuple(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting) noinline {
  %type = load ptr, ptr %object[Object.type]
  %is_tuple = icmp eq ptr %type, @PyTuple_Type
  br i1 %is_tuple, label %measure, label %no
measure:
  %length = load i64, ptr %object[Object.value]
  %count = load i64, ptr %node[Node.count]
  %same_length = icmp eq i64 %length, %count
  br i1 %same_length, label %items, label %no
items:
  %first = getelementptr i8, ptr %object, i64 $TUPLE_ITEMS
  %fit = call i1 @unbox_items(ptr %thread, ptr %node, ptr %first, ptr %words, i1 %adopting)
  ret i1 %fit
no:
  ret i1 false
}

; Unboxes one of `objects` for each child of `node`.
define internal i1 @unbox_items(ptr %thread, ptr %node, ptr %objects, ptr %first_words, i1 %adopting) noinline {
start:
  %count = load i64, ptr %node[Node.count]
  br label %test
test:
  %index = phi i64 [0, %start], [%next, %item]
  %words = phi ptr [%first_words, %start], [%after, %item]
  %all = icmp eq i64 %index, %count
  br i1 %all, label %done, label %item
item:
  %child = call ptr @child(ptr %node, i64 %index)
  %slot = getelementptr ptr, ptr %objects, i64 %index
  %object = load ptr, ptr %slot
  %fits = call i1 @unbox(ptr %thread, ptr %child, ptr %object, ptr %words, i1 %adopting)
  %after = call ptr @words_after(ptr %child, ptr %words)
  %next = add i64 %index, 1
  br i1 %fits, label %test, label %done
done:
  ret i1 %all
}

; The words of the members that are absent are zero.
define internal i1 @unbox_either(ptr %thread, ptr %node, ptr %object, ptr %tag) noinline cold {
start:
  %count = load i64, ptr %node[Node.count]
  %total = load i64, ptr %node[Node.words]
  %bytes = mul i64 %total, 8
  %first_words = getelementptr i64, ptr %tag, i64 1
  br label %test
test:
  %index = phi i64 [0, %start], [%next, %member]
  %words = phi ptr [%first_words, %start], [%after, %member]
  %some = icmp ult i64 %index, %count
  br i1 %some, label %member, label %done
member:
  call void @llvm.memset(ptr %tag, i8 0, i64 %bytes, i1 false)
  store i64 %index, ptr %tag
  %child = call ptr @child(ptr %node, i64 %index)
  %fits = call i1 @unbox(ptr %thread, ptr %child, ptr %object, ptr %words, i1 true)
  %after = call ptr @words_after(ptr %child, ptr %words)
  %next = add i64 %index, 1
  br i1 %fits, label %done, label %test
done:
  ret i1 %some
}

define internal i1 @unbox_array(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting) {
start:
  %is_array = call i1 @is_array_of(ptr %node, ptr %object)
  br i1 %is_array, label %axes, label %no
axes:
  %laid_out = call i1 @unbox_axes(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting)
  br i1 %laid_out, label %header, label %no
header:
  %data = load ptr, ptr %object[Array.data]
  store ptr %data, ptr %words[Words.data]
  %numpy_flags = load i32, ptr %object[Array.flags]
  %writable_bit = and i32 %numpy_flags, $NPY_WRITEABLE
  %writable = icmp ne i32 %writable_bit, 0
  %may_write = select i1 %writable, i64 $ArrayFlag.WRITABLE, i64 0
  %flags = or i64 %may_write, $ArrayFlag.WHOLE
  store i64 %flags, ptr %words[Words.flags]
  br i1 %adopting, label %adopt, label %borrow
borrow:
  %tagged = getelementptr i8, ptr %object, i64 1
  store ptr %tagged, ptr %words[Words.owner]
  ret i1 true
adopt:
  %block = call ptr @adopt(ptr %thread, ptr %object)
  store ptr %block, ptr %words[Words.owner]
  %adopted = icmp ne ptr %block, null
  ret i1 %adopted
no:
  ret i1 false
}

; Equal dtypes need not be one object, so their fields are compared.
define internal i1 @is_array_of(ptr %node, ptr %object) {
  %type = load ptr, ptr %object[Object.type]
  %ndarray = load ptr, ptr @lw_process[Process.ndarray]
  %memmap = load ptr, ptr @lw_process[Process.memmap]
  %plain = icmp eq ptr %type, %ndarray
  %mapped = icmp eq ptr %type, %memmap
  %is_array = or i1 %plain, %mapped
  br i1 %is_array, label %fields, label %no
fields:
  %ndim = load i32, ptr %object[Array.ndim]
  %dtype = load ptr, ptr %object[Array.dtype]
  %kind = load i8, ptr %dtype[Dtype.kind]
  %order = load i8, ptr %dtype[Dtype.byte_order]
  %itemsize = load i64, ptr %dtype[Dtype.itemsize]
  %wanted_ndim = load i32, ptr %node[Node.count]
  %wanted_kind = load i8, ptr %node[Node.dtype_kind]
  %wanted_itemsize = load i64, ptr %node[Node.itemsize]
  %same_ndim = icmp eq i32 %ndim, %wanted_ndim
  %same_kind = icmp eq i8 %kind, %wanted_kind
  %same_itemsize = icmp eq i64 %itemsize, %wanted_itemsize
  %native = icmp ne i8 %order, $BIG_ENDIAN
  %same_number = and i1 %same_kind, %same_itemsize
  %same_dtype = and i1 %same_number, %native
  %same = and i1 %same_dtype, %same_ndim
  ret i1 %same
no:
  ret i1 false
}

; Where an array's strides start among its words. A complex array has one size more than `ndim`.
define internal ptr @strides_in(ptr %node, ptr %words) {
  %count = load i64, ptr %node[Node.words]
  %axis_words = sub i64 %count, $ARRAY_HEADER_WORDS
  %rank = lshr i64 %axis_words, 1
  %strides = getelementptr i64, ptr %words[Words.sizes], i64 %rank
  ret ptr %strides
}

; Copies sizes and strides. Returns whether they suit the node's unit axis, or its lack of one,
; its axes of one element, and its order (see `classify.py`).
define internal i1 @unbox_axes(ptr %thread, ptr %node, ptr %object, ptr %words, i1 %adopting) {
start:
  %ndim = load i64, ptr %node[Node.count]
  %itemsize = load i64, ptr %node[Node.itemsize]
  %unit_axis = load i64, ptr %node[Node.unit_axis]
  %shape = load ptr, ptr %object[Array.shape]
  %strides = load ptr, ptr %object[Array.strides]
  %our_strides = call ptr @strides_in(ptr %node, ptr %words)
  %no_unit_axis = icmp slt i64 %unit_axis, 0
  %wants_none = select i1 %adopting, i1 false, i1 %no_unit_axis
  br label %test
test:
  %axis = phi i64 [0, %start], [%next, %copy]
  %elements = phi i64 [1, %start], [%product, %copy]
  %unfit = phi i1 [false, %start], [%any_unfit, %copy]
  %singles = phi i64 [0, %start], [%more_singles, %copy]
  %room = phi i64 [9223372036854775807, %start], [%room_left, %copy]
  %reach = phi i64 [0, %start], [%more_reach, %copy]
  %rises = phi i1 [true, %start], [%still_rises, %copy]
  %all = icmp eq i64 %axis, %ndim
  br i1 %all, label %done, label %copy
copy:
  %size.from = getelementptr i64, ptr %shape, i64 %axis
  %stride.from = getelementptr i64, ptr %strides, i64 %axis
  %size.to = getelementptr i64, ptr %words[Words.sizes], i64 %axis
  %stride.to = getelementptr i64, ptr %our_strides, i64 %axis
  %size = load i64, ptr %size.from
  %stride = load i64, ptr %stride.from
  store i64 %size, ptr %size.to
  store i64 %stride, ptr %stride.to
  %product = mul i64 %elements, %size
  %is_unit = icmp eq i64 %stride, %itemsize
  %wants_unit = icmp eq i64 %axis, %unit_axis
  %differs = select i1 %is_unit, i1 %wants_none, i1 %wants_unit
  %moves = icmp sgt i64 %size, 1
  %axis_unfit = and i1 %differs, %moves
  %any_unfit = or i1 %unfit, %axis_unfit
  %is_single = icmp eq i64 %size, 1
  %single = zext i1 %is_single to i64
  %bit = shl i64 %single, %axis
  %more_singles = or i64 %singles, %bit
  %magnitude = call i64 @llvm.abs(i64 %stride, i1 false)
  %step = select i1 %moves, i64 %magnitude, i64 9223372036854775807
  %steps = sub i64 %size, 1
  %span = mul i64 %steps, %magnitude
  %rest = sub i64 %room, %span
  %room_left = call i64 @llvm.smin(i64 %rest, i64 %step)
  %more_reach = add i64 %reach, %span
  %clears = icmp sgt i64 %step, %reach
  %still_rises = and i1 %rises, %clears
  %next = add i64 %axis, 1
  br label %test
done:
  call void @note_work(ptr %thread, i64 %elements)
  %empty = icmp eq i64 %elements, 0
  %fits = select i1 %unfit, i1 %empty, i1 true
  %is_shaped = icmp sge i64 %elements, $SHAPED_ELEMENTS
  %noted = select i1 %is_shaped, i64 %singles, i64 0
  %wanted = load i64, ptr %node[Node.single_axes]
  %same_singles = icmp eq i64 %noted, %wanted
  %falls = icmp sgt i64 %room, 0
  %row_major = or i1 %falls, %empty
  %other_order = sext i1 %rises to i64
  %order = select i1 %row_major, i64 1, i64 %other_order
  %wanted_order = load i64, ptr %node[Node.order]
  %same_order = icmp eq i64 %order, %wanted_order
  %same = and i1 %same_singles, %same_order
  %allowed = or i1 %same, %adopting
  %suits = and i1 %fits, %allowed
  ret i1 %suits
}
