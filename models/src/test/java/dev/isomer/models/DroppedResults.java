package dev.isomer.models;

import static dev.isomer.formats.onnx.OnnxWriter.FLOAT;
import static dev.isomer.formats.onnx.OnnxWriter.INT64;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.OnnxWriter;
import dev.isomer.models.onnx.SeededGraphs;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import dev.isomer.text.tokenizer.TinyWordPiece;
import java.io.ByteArrayInputStream;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Repeats a call that makes 4 MiB, and drops each result. It prints the most direct memory that was ever in use, in MiB. */
final class DroppedResults {
    private static final int FLOATS = 1 << 20;

    private DroppedResults() {}

    /** Takes the kind of call, their number, and a folder to write a model in. */
    static void main(String[] arguments) {
        BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .findFirst()
                .orElseThrow();
        try (Context context = Context.create()) {
            Runnable call = call(arguments[0], context, Path.of(arguments[2]));
            long most = 0;
            for (int left = Integer.parseInt(arguments[1]); left > 0; left--) {
                call.run();
                most = Math.max(most, direct.getMemoryUsed());
            }
            System.out.print(most >> 20);
        }
    }

    private static Runnable call(String kind, Context context, Path folder) {
        Tensor x = Tensor.zeros(ElementType.F32, FLOATS);
        OnnxWriter g = new OnnxWriter(13);
        return switch (kind) {
            case "add" -> () -> context.add(x, x);
            case "copy" -> () -> Tensor.copyOf(x);
            case "onnx" -> {
                g.output("y", g.op("Relu", g.input("x", FLOAT, FLOATS)), FLOAT);
                OnnxModel model = OnnxModel.builder().context(context).load(new ByteArrayInputStream(g.toBytes()));
                yield () -> model.run(Map.of("x", x));
            }
            default -> {
                String table = SeededGraphs.weights(g, TinyWordPiece.TOKENS.size(), 2048);
                String tokens = g.op("Gather", table, g.input("input_ids", INT64, "batch", "length"));
                g.output("last_hidden_state", tokens, FLOAT).write(folder.resolve("model.onnx"));
                TinyModel.put(folder, "tokenizer.json", TinyWordPiece.json());
                Embedder embedder = Embedder.builder()
                        .context(context)
                        .pooling(Pooling.MEAN)
                        .load(folder);
                List<String> texts = Collections.nCopies(2, "a ".repeat(254));
                yield () -> embedder.embed(texts);
            }
        };
    }
}
