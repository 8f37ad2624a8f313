package dev.isomer.bench.kernels;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.tensor.Context;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class KernelBenchTest {
    @AutoClose
    private static final Context context = Context.create();

    static Set<String> names() {
        return KernelBench.cases(false).keySet();
    }

    @ParameterizedTest
    @MethodSource("names")
    void aKernelWithNoScheduleGivesPlainJavasResult(String name) {
        KernelCase small = KernelBench.cases(false).get(name).get();
        assertThatCode(() -> small.checkedCall(context)).doesNotThrowAnyException();
    }

    @Test
    void aResultThatDiffersIsNamed() {
        KernelCase right = new Searches().argmax(100);
        KernelCase wrong = new KernelCase(right.output(), right.inputs(), () -> {}, right.expected());
        assertThatThrownBy(() -> wrong.checkedCall(context)).hasMessageContaining("Element 0 of best");
    }
}
