// C = tanh(A * B), which docs/tutorial.md follows through every pass.
func.func @layer(%a: tensor<128x256xf16>, %b: tensor<256x192xf16>) -> tensor<128x192xf16> {
  %zeros = arith.constant dense<0.0> : tensor<128x192xf32>
  %sums = linalg.matmul ins(%a, %b : tensor<128x256xf16>, tensor<256x192xf16>)
                        outs(%zeros : tensor<128x192xf32>) -> tensor<128x192xf32>
  %wide = math.tanh %sums : tensor<128x192xf32>
  %c = arith.truncf %wide : tensor<128x192xf32> to tensor<128x192xf16>
  return %c : tensor<128x192xf16>
}
