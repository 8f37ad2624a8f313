package dev.isomer.models.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs the fuzz targets on a fixed series of damaged files. */
@Timeout(120)
class MutationTest {
    private static final int ROUNDS = 1000;

    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource
    void aDamagedFileIsReadOrRefused(Target target) throws IOException {
        Path file = folder.resolve("input");
        List<byte[]> seeds = target.seeds(file);
        for (byte[] seed : seeds) {
            assertThat(target.accepts(seed, file))
                    .as(new String(seed, StandardCharsets.UTF_8))
                    .isTrue();
        }
        Random random = new Random(1);
        int accepted = 0;
        for (int i = 0; i < ROUNDS; i++) {
            accepted += target.accepts(damage(seeds.get(random.nextInt(seeds.size())), random), file) ? 1 : 0;
        }
        assertThat(accepted).isStrictlyBetween(0, ROUNDS);
    }

    private static byte[] damage(byte[] seed, Random random) {
        byte[] bytes = seed.clone();
        int at = random.nextInt(bytes.length);
        int from = random.nextInt(bytes.length);
        int length = Math.min(1 + random.nextInt(8), bytes.length - Math.max(at, from));
        switch (random.nextInt(5)) {
            case 0 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
            case 1 -> Arrays.fill(bytes, at, at + length, (byte) -1);
            case 2 -> Arrays.fill(bytes, at, at + length, (byte) '9');
            case 3 -> System.arraycopy(seed, from, bytes, at, length);
            default -> bytes = Arrays.copyOf(bytes, at);
        }
        return bytes;
    }
}
