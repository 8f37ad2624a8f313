package dev.isomer.tensor.exec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.TraceSink;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class OnceCacheTest {
    private final OnceCache<CompiledKernel> cache = new OnceCache<>();
    private final Algorithm one = Algorithm.of("y", List.of(), Expr.of(1f));
    private final CompiledKernel kernel =
            new CompiledKernel(one, LoopSchedule.of(one), Targets.reference(), TraceSink.none());
    private final List<Integer> compiled = new ArrayList<>();

    private void use(int key) {
        cache.get(key, () -> {
            compiled.add(key);
            return kernel;
        });
    }

    @Test
    void aFullCacheDropsWhatWasUsedLongestAgo() {
        for (int key = 0; key < 2 * OnceCache.CAPACITY; key++) {
            use(key);
            use(0);
        }
        use(1);
        assertThat(compiled).containsOnlyOnce(0).endsWith(1);
    }

    @Test
    void aFailedCompilationIsTriedAgain() {
        assertThatThrownBy(() -> cache.get(1, () -> {
                    throw new IllegalStateException("refused");
                }))
                .hasMessage("refused");
        use(1);
        assertThat(compiled).containsExactly(1);
    }
}
