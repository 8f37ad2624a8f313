package dev.isomer.tensor.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.KernelSpec;
import java.lang.foreign.Arena;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class OpHarnessTest {
    private static final Schedule.Dedicated TWO = Schedule.dedicated(2);
    private static final Schedule.Dedicated SEVEN = Schedule.dedicated(7);
    private static final OpHarness HARNESS = new OpHarness();
    private static final List<Context> CONTEXTS =
            Targets.underTest().stream().map(OpHarnessTest::on).toList();

    static List<OpCase> cases() {
        return OpHarness.cases();
    }

    private static Context on(Target target) {
        return Context.builder().target(target).build();
    }

    @AfterAll
    static void close() {
        CONTEXTS.forEach(Context::close);
        HARNESS.close();
        TWO.close();
        SEVEN.close();
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("cases")
    void everyTargetGivesTheInterpretersBitsAndThoseFollowTheFormula(OpCase op) {
        for (boolean awkward : new boolean[] {false, true}) {
            HARNESS.with(op, awkward, (operands, expected, arena) -> {
                if (!awkward) {
                    assertFollowsFormula(op, operands, expected);
                }
                for (Context owner : CONTEXTS) {
                    for (Schedule schedule : awkward ? List.<Schedule>of(TWO) : List.of(Schedule.sequential(), SEVEN)) {
                        OpHarness.compare(op, awkward, owner.withSchedule(schedule), operands, expected, arena);
                    }
                }
            });
        }
    }

    private static void assertFollowsFormula(OpCase op, List<Tensor> operands, Tensor result) {
        Doubles exact = op.formula().apply(operands.stream().map(Doubles::of).toList());
        Doubles actual = Doubles.of(result);
        assertThat(actual.shape).as("the shape of %s", op).isEqualTo(exact.shape);
        for (int i = 0; i < exact.values.length; i++) {
            if (!(Math.abs(actual.values[i] - exact.values[i]) <= op.tolerance() * (1 + Math.abs(exact.values[i])))) {
                fail("%s: element %d is %s, but the formula gives %s", op, i, actual.values[i], exact.values[i]);
            }
        }
    }

    @Test
    void everyOpHasACase() {
        List<String> words =
                cases().stream().flatMap(op -> Stream.of(op.name().split(" "))).toList();
        assertThat(words)
                .containsAll(Stream.of(Ops.class.getDeclaredMethods())
                        .map(Method::getName)
                        .toList());
    }

    /** A spec chooses among formulas and schedules by its enums and flags. Element types are only sampled. */
    @Test
    void theCasesTakeEveryVariantOfEverySpec() throws ReflectiveOperationException {
        Map<String, Set<Object>> missing = new TreeMap<>();
        for (OpCase op : cases()) {
            List<Tensor> operands = op.make(Arena.ofAuto(), false);
            for (KernelCall call : CallRecorder.of(ops -> op.body().apply(CONTEXTS.getFirst(), ops, operands))) {
                strikeOff(call.spec(), op.name().startsWith("paged") ? "paged " : "", missing);
            }
        }
        assertThat(missing)
                .isNotEmpty()
                .allSatisfy((choice, left) -> assertThat(left).as(choice).isEmpty());
    }

    private static void strikeOff(KernelSpec spec, String family, Map<String, Set<Object>> missing)
            throws ReflectiveOperationException {
        for (RecordComponent component :
                spec instanceof Record ? spec.getClass().getRecordComponents() : new RecordComponent[0]) {
            Class<?> type = component.getType();
            // Only a graph pairs products, as MergingTest does. The cases round weights as they pack them, which is not
            // recorded.
            if ((type == boolean.class && !Set.of("paired", "weights").contains(component.getName()))
                    || (type.isEnum() && type != ElementType.class)) {
                Method accessor = component.getAccessor();
                accessor.setAccessible(true);
                String choice = (type.isEnum() ? family : "") + spec.getClass().getName() + "." + component.getName();
                Object[] all = type.isEnum() ? type.getEnumConstants() : new Object[] {false, true};
                missing.computeIfAbsent(choice, _ -> new HashSet<>(List.of(all)))
                        .remove(accessor.invoke(spec));
            }
        }
    }
}
