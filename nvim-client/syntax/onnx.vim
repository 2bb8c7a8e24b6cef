" ONNX's textual syntax, and the listings of binary models.
if exists("b:current_syntax")
  finish
endif

syntax match onnxNumber "\v-?<\d+(\.\d*)?([eE][-+]?\d+)?>"
syntax match onnxNumber "\v\c-?<(inf|infinity|nan)>"
syntax match onnxAttribute "\v<\h\w*\ze\s*:"
syntax match onnxReference "\v\@\h\w*"
syntax match onnxOperator "\v<\h[[:alnum:]_.]*(:\w+)?\ze\s*[(<]"
syntax match onnxType "\v<(u?int\d+|b?float\w*|double|complex\d+|bool|string|seq|map|optional|sparse_tensor)>"
syntax match onnxArrow "=>"
syntax region onnxString start=+"+ skip=+\\.+ end=+"+ oneline
syntax match onnxComment "\v(#|//).*$" contains=@Spell

highlight default link onnxNumber Number
highlight default link onnxAttribute Label
highlight default link onnxReference PreProc
highlight default link onnxOperator Function
highlight default link onnxType Type
highlight default link onnxArrow Operator
highlight default link onnxString String
highlight default link onnxComment Comment

let b:current_syntax = "onnx"
