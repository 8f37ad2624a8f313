package dev.isomer.tensor;

import static dev.isomer.tensor.Refusals.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArenaResultsTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void resultsOfOpsAndProgramsLiveAsLongAsTheCallersArena(boolean shared) {
        Tensor x = Tensor.wrap(new float[] {1, 2}, 2);
        Graph doubling = Graph.builder("doubling")
                .input("x", ElementType.F32, Dim.of(2))
                .define(g -> g.output("y", g.add(g.input("x"), g.input("x"))));
        try (Context context = Context.create();
                Program program = context.compile(doubling)) {
            List<Tensor> results;
            try (Arena arena = shared ? Arena.ofShared() : Arena.ofConfined()) {
                results = List.of(
                        context.in(arena).add(x, x),
                        program.run(Map.of("x", x), arena).get("y"));
                results.forEach(y -> assertThat(y.toFloatArray()).containsExactly(2, 4));
            }
            results.forEach(y -> assertRefused(Reason.CLOSED, y::toFloatArray, "has been closed"));
        }
    }
}
