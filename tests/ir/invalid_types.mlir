// Types and constants that the dialect refuses.
// RUN: quench-opt %s --split-input-file --verify-diagnostics

func.func @open_without_dims(%x: tensor<?xf32>) {
  // expected-error @+1 {{a shape that is not static needs an #nn.dims encoding}}
  %0 = nn.softmax %x : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

!wrong = tensor<?x3xf32, #nn.dims<"n{1..8}", 4>>
func.func @dims_unlike_the_shape(%x: !wrong) {
  // expected-error @+1 {{does not match the type's shape}}
  %0 = nn.softmax %x : (!wrong) -> !wrong
  return
}

// -----

// expected-error @+1 {{the rank is above the limit of 8}}
#dims = #nn.dims<1, 1, 1, 1, 1, 1, 1, 1, 1>

// -----

!deep = tensor<1x1x1x1x1x1x1x1x1xf32>
func.func @rank_above_the_limit(%x: !deep) {
  // expected-error @+1 {{rank 9 is above the limit of 8}}
  %0 = nn.softmax %x : (!deep) -> !deep
  return
}

// -----

!huge = tensor<4294967296x4294967296xf32>
func.func @size_that_overflows(%x: !huge) {
  // expected-error @+1 {{has more than 68719476736 elements}}
  %0 = nn.softmax %x : (!huge) -> !huge
  return
}

// -----

!short = tensor<?xf32, #nn.dims<"n{2..8}">>
func.func @sizes_that_can_never_agree(%x: !short, %y: tensor<9xf32>) {
  // expected-error @+1 {{do not broadcast}}
  %0 = nn.binary "add" %x, %y : (!short, tensor<9xf32>) -> tensor<9xf32>
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @+1 {{needs a dense or dense_resource value}}
  %0 = nn.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

func.func @short_blob() {
  // expected-error @+1 {{needs an aligned blob of 8 bytes, but has 4 bytes}}
  %0 = nn.constant dense_resource<one> : tensor<2xf32>
  return
}

{-# dialect_resources: {builtin: {one: "0x040000000000803F"}} #-}
