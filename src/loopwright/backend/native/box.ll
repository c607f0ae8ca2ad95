; From words to Python objects. Each function returns a new reference, or null with an error set.

define internal ptr @box(ptr %node, ptr %words) {
  %kind = load i64, ptr %node[Node.kind]
  %first = load ptr, ptr %node[Node.first]
  %second_word = getelementptr i64, ptr %words, i64 1
  switch i64 %kind, label %number [
    i64 $NodeKind.CONSTANT, label %constant
    i64 $NodeKind.INT, label %int
    i64 $NodeKind.LONG, label %long_int
    i64 $NodeKind.BOOL, label %bool
    i64 $NodeKind.ARRAY, label %array
    i64 $NodeKind.TUPLE, label %tuple
    i64 $NodeKind.EITHER, label %either
  ]
constant:
  call void @Py_IncRef(ptr %first)
  ret ptr %first
int:
  %integer = load i64, ptr %words
  %long = call ptr @PyLong_FromLongLong(i64 %integer)
  ret ptr %long
long_int:
  %whole = call ptr @_PyLong_FromByteArray(ptr %words, i64 32, i32 1, i32 1)
  ret ptr %whole
bool:
  %truth = load i1, ptr %words
  %second = load ptr, ptr %node[Node.second]
  %singleton = select i1 %truth, ptr %first, ptr %second
  call void @Py_IncRef(ptr %singleton)
  ret ptr %singleton
number:
  %is_float = icmp eq ptr %first, @PyFloat_Type
  br i1 %is_float, label %float, label %allocate
float:
  %double = load double, ptr %words
  %boxed = call ptr @PyFloat_FromDouble(double %double)
  ret ptr %boxed
allocate:
  %object = call ptr @PyType_GenericAlloc(ptr %first, i64 0)
  %failed = icmp eq ptr %object, null
  br i1 %failed, label %filled, label %fill
fill:
  %word = load i64, ptr %words
  store i64 %word, ptr %object[Object.value]
  switch i64 %kind, label %filled [
    i64 $NodeKind.COMPLEX64, label %complex64
    i64 $NodeKind.COMPLEX128, label %complex128
  ]
complex64:
  %narrow = load i32, ptr %second_word
  %upper = getelementptr i32, ptr %object[Object.value], i64 1
  store i32 %narrow, ptr %upper
  br label %filled
complex128:
  %wide = load i64, ptr %second_word
  store i64 %wide, ptr %object[Object.imaginary]
  br label %filled
filled:
  ret ptr %object
array:
  %ndarray = call ptr @box_array(ptr %node, ptr %words)
  ret ptr %ndarray
tuple:
  %items = call ptr @box_tuple(ptr %node, ptr %words)
  ret ptr %items
either:
  %member = call ptr @box_either(ptr %node, ptr %words)
  ret ptr %member
}

define internal ptr @box_tuple(ptr %node, ptr %first_words) noinline {
start:
  %count = load i64, ptr %node[Node.count]
  %tuple = call ptr @PyTuple_New(i64 %count)
  %failed = icmp eq ptr %tuple, null
  br i1 %failed, label %done, label %test
test:
  %index = phi i64 [0, %start], [%next, %put]
  %words = phi ptr [%first_words, %start], [%after, %put]
  %all = icmp eq i64 %index, %count
  br i1 %all, label %done, label %item
item:
  %child = call ptr @child(ptr %node, i64 %index)
  %object = call ptr @box(ptr %child, ptr %words)
  %missing = icmp eq ptr %object, null
  br i1 %missing, label %undo, label %put
put:
  call i32 @PyTuple_SetItem(ptr %tuple, i64 %index, ptr %object)
  %after = call ptr @words_after(ptr %child, ptr %words)
  %next = add i64 %index, 1
  br label %test
undo:
  call void @Py_DecRef(ptr %tuple)
  ret ptr null
done:
  ret ptr %tuple
}

define internal ptr @box_either(ptr %node, ptr %tag) noinline {
start:
  %present = load i64, ptr %tag
  %first_words = getelementptr i64, ptr %tag, i64 1
  br label %search
search:
  %index = phi i64 [0, %start], [%next, %search]
  %words = phi ptr [%first_words, %start], [%after, %search]
  %child = call ptr @child(ptr %node, i64 %index)
  %after = call ptr @words_after(ptr %child, ptr %words)
  %next = add i64 %index, 1
  %found = icmp eq i64 %index, %present
  br i1 %found, label %box, label %search
box:
  %object = call ptr @box(ptr %child, ptr %words)
  ret ptr %object
}

; The owner's Python object if the array is all of it, or else a view that keeps that object alive.
define internal ptr @box_array(ptr %node, ptr %words) noinline {
start:
  %owner = load ptr, ptr %words[Words.owner]
  %flags = load i64, ptr %words[Words.flags]
  %whole_bit = and i64 %flags, $ArrayFlag.WHOLE
  %whole = icmp ne i64 %whole_bit, 0
  %counted = call i1 @is_block(ptr %owner)
  br i1 %counted, label %block, label %argument
argument:
  %untagged = getelementptr i8, ptr %owner, i64 -1
  br label %known
block:
  %exposed = call ptr @expose(ptr %owner, ptr %node, ptr %words, i1 %whole)
  %flat = load i64, ptr %owner[Block.flat]
  %shaped = icmp eq i64 %flat, 0
  %whole_block = and i1 %whole, %shaped
  %failed = icmp eq ptr %exposed, null
  br i1 %failed, label %none, label %known
known:
  %base = phi ptr [%untagged, %argument], [%exposed, %block]
  %same = phi i1 [%whole, %argument], [%whole_block, %block]
  call void @Py_IncRef(ptr %base)
  br i1 %same, label %itself, label %view
itself:
  ret ptr %base
view:
  %type = load ptr, ptr %base[Object.type]
  %array = call ptr @new_view(ptr %type, ptr %node, ptr %words, ptr %base)
  %missing = icmp eq ptr %array, null
  br i1 %missing, label %undo, label %attach
attach:
  %set_base = call ptr @numpy_function(i64 $PyArray_SetBaseObject)
  call i32 %set_base(ptr %array, ptr %base)
  ret ptr %array
undo:
  call void @Py_DecRef(ptr %base)
  br label %none
none:
  ret ptr null
}

; The block's Python object, borrowed. The first time, it is made, and takes over the memory.
define internal ptr @expose(ptr %block, ptr %node, ptr %words, i1 %whole) {
start:
  %length.slot = alloca i64
  %existing = load ptr, ptr %block[Block.object]
  %exists = icmp ne ptr %existing, null
  br i1 %exists, label %old, label %new
old:
  ret ptr %existing
new:
  %ndarray = load ptr, ptr @lw_process[Process.ndarray]
  br i1 %whole, label %shaped, label %flat
shaped:
  %as_is = call ptr @new_view(ptr %ndarray, ptr %node, ptr %words, ptr null)
  br label %made
flat:
  store i64 1, ptr %block[Block.flat]
  %size = load i64, ptr %block[Block.size]
  %itemsize = load i64, ptr %node[Node.itemsize]
  %length = udiv i64 %size, %itemsize
  store i64 %length, ptr %length.slot
  %data = getelementptr i8, ptr %block, i64 $ALIGNMENT
  %row = call ptr @new_array(ptr %ndarray, ptr %node, i32 1, ptr %length.slot, ptr null, ptr %data, i32 $NPY_WRITEABLE, ptr null)
  br label %made
made:
  %array = phi ptr [%as_is, %shaped], [%row, %flat]
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %done, label %hand_over
hand_over:
  %flags = load i32, ptr %array[Array.flags]
  %owning = or i32 %flags, $NPY_OWNDATA
  store i32 %owning, ptr %array[Array.flags]
  %handler = load ptr, ptr @lw_process[Process.memory_handler]
  call void @Py_IncRef(ptr %handler)
  store ptr %handler, ptr %array[Array.memory_handler]
  store ptr %array, ptr %block[Block.object]
  br label %done
done:
  ret ptr %array
}

define internal ptr @new_view(ptr %type, ptr %node, ptr %words, ptr %parent) noinline {
  %ndim = load i32, ptr %node[Node.count]
  %data = load ptr, ptr %words[Words.data]
  %strides = call ptr @strides_in(ptr %node, ptr %words)
  %flags = load i64, ptr %words[Words.flags]
  %writable_bit = and i64 %flags, $ArrayFlag.WRITABLE
  %writable = icmp ne i64 %writable_bit, 0
  %numpy_flags = select i1 %writable, i32 $NPY_WRITEABLE, i32 0
  %array = call ptr @new_array(ptr %type, ptr %node, i32 %ndim, ptr %words[Words.sizes], ptr %strides, ptr %data, i32 %numpy_flags, ptr %parent)
  ret ptr %array
}

define internal ptr @new_array(ptr %type, ptr %node, i32 %ndim, ptr %shape, ptr %strides, ptr %data, i32 %flags, ptr %parent) {
  %dtype = load ptr, ptr %node[Node.first]
  call void @Py_IncRef(ptr %dtype)
  %new = call ptr @numpy_function(i64 $PyArray_NewFromDescr)
  %array = call ptr %new(ptr %type, ptr %dtype, i32 %ndim, ptr %shape, ptr %strides, ptr %data, i32 %flags, ptr %parent)
  ret ptr %array
}

define internal ptr @numpy_function(i64 %number) {
  %api = load ptr, ptr @lw_process[Process.numpy_api]
  %slot = getelementptr ptr, ptr %api, i64 %number
  %function = load ptr, ptr %slot
  ret ptr %function
}
