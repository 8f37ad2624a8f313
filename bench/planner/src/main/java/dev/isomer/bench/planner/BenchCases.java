package dev.isomer.bench.planner;

import static dev.isomer.bench.planner.BenchCase.attention;
import static dev.isomer.bench.planner.BenchCase.blur;
import static dev.isomer.bench.planner.BenchCase.convolution;
import static dev.isomer.bench.planner.BenchCase.linear;
import static dev.isomer.bench.planner.BenchCase.matmul;
import static dev.isomer.bench.planner.BenchCase.neighbours;
import static dev.isomer.compiler.ElementType.BF16;
import static dev.isomer.compiler.ElementType.F32;

import dev.isomer.tensor.WeightFormat;
import java.util.List;

/** Two sets of shapes with none in common: layers of ResNet-50, MobileNet, BERT and Llama, and the lessons' kernels. */
final class BenchCases {
    private BenchCases() {}

    /** Returns those that the model's constants are fitted to. */
    static List<BenchCase> fitted() {
        return List.of(
                convolution(3, 160, 64, 7, 2, 1),
                convolution(64, 56, 64, 3, 1, 1),
                convolution(256, 56, 64, 1, 1, 1),
                convolution(64, 56, 256, 1, 1, 1),
                convolution(256, 28, 256, 3, 2, 1),
                convolution(512, 28, 1024, 1, 2, 1),
                convolution(256, 14, 1024, 1, 1, 1),
                convolution(2048, 7, 512, 1, 1, 1),
                convolution(384, 7, 384, 3, 1, 1),
                convolution(32, 112, 32, 3, 1, 32),
                convolution(96, 112, 96, 3, 2, 96),
                convolution(144, 56, 144, 3, 1, 144),
                convolution(192, 28, 192, 3, 1, 192),
                convolution(192, 28, 192, 3, 2, 192),
                convolution(576, 14, 576, 3, 1, 576),
                convolution(96, 56, 24, 1, 1, 1),
                linear(1, 1024, 1024, F32),
                linear(4, 4096, 1024, F32),
                linear(32, 1024, 4096, F32),
                linear(256, 1024, 1024, F32),
                linear(1, 8192, 2048, BF16),
                linear(2, 2048, 2048, BF16),
                linear(5, 2048, 2048, BF16),
                linear(7, 2048, 5632, BF16),
                linear(12, 1536, 576, BF16),
                linear(512, 1536, 576, BF16),
                BenchCase.quantized(256, 2048, 2048, WeightFormat.Q4_0),
                BenchCase.quantized(256, 2048, 5632, WeightFormat.Q4_K),
                BenchCase.quantized(256, 2048, 2048, WeightFormat.Q8_0),
                BenchCase.quantized(256, 2048, 2048, WeightFormat.Q6_K),
                BenchCase.quantized(16, 2048, 2048, WeightFormat.Q4_K),
                matmul(1024, 1024, 1024),
                matmul(128, 2048, 2048),
                matmul(16, 1024, 1024),
                matmul(1, 2048, 2048),
                matmul(1, 4096, 4096),
                matmul(16, 2048, 2048),
                matmul(2048, 2048, 2048),
                matmul(200, 200, 200),
                attention(16, 16, 64, 2048, 128),
                attention(32, 32, 1, 2048, 128),
                attention(9, 3, 256, 256, 64),
                attention(9, 3, 1, 512, 64),
                blur(1026, 1026),
                blur(1922, 2562),
                blur(3002, 4002),
                neighbours(2000, 1000));
    }

    /** Returns those that they are checked on. */
    static List<BenchCase> unseen() {
        return List.of(
                convolution(3, 224, 64, 7, 2, 1),
                convolution(64, 56, 64, 1, 1, 1),
                convolution(256, 56, 128, 1, 1, 1),
                convolution(128, 56, 128, 3, 2, 1),
                convolution(128, 28, 128, 3, 1, 1),
                convolution(128, 28, 512, 1, 1, 1),
                convolution(512, 28, 128, 1, 1, 1),
                convolution(256, 56, 512, 1, 2, 1),
                convolution(256, 14, 256, 3, 1, 1),
                convolution(1024, 14, 256, 1, 1, 1),
                convolution(512, 14, 512, 3, 2, 1),
                convolution(512, 7, 512, 3, 1, 1),
                convolution(512, 7, 2048, 1, 1, 1),
                convolution(3, 224, 32, 3, 2, 1),
                convolution(64, 112, 64, 3, 2, 64),
                convolution(128, 56, 128, 3, 1, 128),
                convolution(256, 28, 256, 3, 1, 256),
                convolution(512, 14, 512, 3, 1, 512),
                convolution(24, 56, 144, 1, 1, 1),
                convolution(96, 14, 576, 1, 1, 1),
                convolution(320, 7, 1280, 1, 1, 1),
                linear(1, 768, 768, F32),
                linear(16, 768, 768, F32),
                linear(128, 768, 768, F32),
                linear(8, 3072, 768, F32),
                linear(128, 3072, 768, F32),
                linear(512, 768, 3072, F32),
                linear(1, 5632, 2048, BF16),
                linear(3, 5632, 2048, BF16),
                linear(4, 2048, 2048, BF16),
                linear(64, 5632, 2048, BF16),
                linear(512, 2048, 2048, BF16),
                linear(1, 11008, 4096, BF16),
                matmul(768, 768, 768),
                matmul(128, 3072, 768),
                matmul(32, 4096, 4096),
                matmul(512, 384, 1536),
                attention(32, 32, 64, 4096, 128),
                attention(32, 32, 1, 4096, 128),
                attention(12, 12, 128, 128, 64),
                attention(32, 4, 512, 512, 64),
                attention(32, 8, 1, 1024, 128),
                blur(2162, 3842),
                neighbours(4000, 2000));
    }
}
