package dev.isomer.tensor;

import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.harness.QuantizedSamples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * How packed weights lie is part of the format of saved files. If this fails, the files that users have saved would give wrong
 * results: give the format a new version, and convert the weights of the old one as they load.
 */
class PackedLayoutTest {
    private static final List<ElementType> FLOATS = List.of(ElementType.F32, ElementType.F16, ElementType.BF16);

    @AutoClose
    private final Context context = Context.create();

    private final SavedFile.Writer writer = SavedFile.writer();

    @TempDir
    Path folder;

    private int hashOfTheFile() throws IOException {
        writer.write(folder.resolve("saved"));
        return Arrays.hashCode(Files.readAllBytes(folder.resolve("saved")));
    }

    /** Experts are rows of one matrix, so this holds for matrices too. */
    @Test
    void expertsOfEveryFormatLieAsInVersion1() throws IOException {
        for (WeightFormat format : EnumSet.range(WeightFormat.F32, WeightFormat.IQ1_M)) {
            writer.put(
                    format.name(),
                    format.quantized()
                            ? context.packExperts(QuantizedSamples.experts(format, 2, 43, 512), format)
                            : context.packExperts(
                                    context.convert(random(1, 2, 43, 5), ElementType.valueOf(format.name()))));
        }
        assertThat(hashOfTheFile()).isEqualTo(-814654964);
    }

    @Test
    void matricesOfBytesLieAsTheyFirstDid() throws IOException {
        Tensor floats = context.multiply(random(1, 43, 130), Tensor.copyOf(new float[] {100}));
        writer.put("rounded", context.pack(floats, WeightFormat.INT8))
                .put("exact", context.pack(context.convert(floats, ElementType.I8), WeightFormat.BYTES));
        assertThat(hashOfTheFile()).isEqualTo(-1264842672);
    }

    @Test
    void filtersOfEveryLayoutLieAsInVersion1() throws IOException {
        Convolution plain = Convolution.of(Window.of(2, 3));
        Convolution transposed = Convolution.transposed(Window.of(2, 3), 0, 0);
        for (ElementType type : FLOATS) {
            writer.put(type.name(), context.packFilters(context.convert(random(1, 38, 4, 2, 3), type), plain));
        }
        Convolution winograd = Convolution.of(Window.of(3, 3));
        writer.put("grouped", context.packFilters(random(2, 38, 4, 2, 3), plain.withGroups(2)))
                .put("transposed", context.packFilters(random(3, 38, 4, 2, 3), transposed))
                .put("both", context.packFilters(random(4, 38, 4, 2, 3), transposed.withGroups(2)))
                .put("tiles of 4", context.packFilters(random(5, 38, 32, 3, 3), winograd))
                .put("tiles of 2", context.packFilters(random(6, 129, 128, 3, 3), winograd));
        assertThat(hashOfTheFile()).isEqualTo(-1137041164);
    }
}
