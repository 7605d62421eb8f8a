!row = tensor<?x4xf32, #nn.dims<"floordiv(n{1..9}+1,2)", 4>>
!all = tensor<?x4xf32, #nn.dims<"n{1..9}", 4>>
module attributes {nn.checkpoint = {
    calibrated_ranges = [["x", array<f32: -1.0, 1.0>]], color = "rgb", compiler = "quench 0.1.0",
    constants_hash = "0",
    frame = array<i64: 4, 2>, frame_color = "rgb", mean = array<f32: 0.0>, options = "{}",
    precision = "f32", resize = "stretch", source_bytes = "344", source_sha256 = "9c",
    stage = "import", states = [["y", "x"]], std = array<f32: 1.0>}} {
  func.func @main(%x: !all {nn.name = "x"}) -> (!row {nn.name = "y"}) {
    %0 = nn.slice %x {starts = #nn.dims<0, 0>, steps = array<i64: 2, 1>,
        shape = #nn.dims<"floordiv(n{1..9}+1,2)", 4>} : (!all) -> !row loc(fused<"y">["cut"("Slice")])
    return %0 : !row
  }
}
