package dev.isomer.compiler.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.opencl.OpenClBackend;
import dev.isomer.compiler.schedule.InnerPacks;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.Schedule;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The fuzzer's cases on an OpenCL device, whose driver takes a second or two for each. It reads the same properties. */
@Timeout(value = 10, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class GpuFuzzTest {
    private static final int CASES = Integer.getInteger("fuzz.cases", 8);
    private static final long FIRST = Long.getLong("fuzz.seed", 0);

    private static Backend device() {
        assumeTrue(
                OpenClBackend.INSTANCE.unavailable().isEmpty(),
                () -> OpenClBackend.INSTANCE.unavailable().orElseThrow());
        return OpenClBackend.INSTANCE;
    }

    private static Stream<Case> cases() {
        return LongStream.iterate(FIRST, seed -> seed + 1).mapToObj(Case::of);
    }

    private static void check(Stream<Case> cases) {
        checkAll(cases.limit(CASES).toList());
    }

    private static void checkAll(List<Case> cases) {
        List<Backend> target = List.of(device());
        Census census = new Census();
        cases.forEach(generated -> generated
                .check(target, Schedule.sequential(), census)
                .ifPresent(failure -> {
                    throw FuzzTest.shrunk(generated, failure, Schedule.sequential());
                }));
        assertThat(census.of(Census.REFUSED) + census.of(Census.TOO_LONG)).isLessThanOrEqualTo(cases.size() / 4);
    }

    private static Stream<Nest> threaded(Case generated) {
        return generated.loops().nests().stream()
                .filter(nest -> nest.host() == null && nest.loops().stream().anyMatch(Loop::onThreads));
    }

    @Test
    void anyScheduleGivesTheInterpretersBits() {
        check(cases());
    }

    @Test
    void soDoesOneWhoseThreadsShareAStage() {
        check(cases().filter(any -> threaded(any)
                .anyMatch(nest -> nest.loops().stream()
                        .anyMatch(loop ->
                                !loop.fold() && !any.loops().guests(loop).isEmpty()))));
    }

    @Test
    void soDoesOneWhoseThreadsShareCopiesWithinAFold() {
        check(cases().filter(any -> threaded(any).anyMatch(nest -> InnerPacks.of(any.loops(), nest, true))));
    }

    @Test
    void soDoScansScattersRankingsAndRecurrences() {
        checkAll(Census.sequentialKinds(GpuFuzzTest::cases, Math.ceilDiv(CASES, 8))
                .toList());
    }

    @Test
    void soDoThePlannersOwn() {
        Planner planner = Planner.of(device());
        cases().limit(CASES).forEach(generated -> {
            List<Plan> plans = planner.candidates(
                    List.of(generated.loops().definition()),
                    PlannedFuzzTest.extents(generated, generated.seed() % 2 == 0 ? 1 : 16),
                    2);
            Case planned = new Case(
                    generated.seed(),
                    List.of(),
                    List.of(),
                    (Nests) plans.get((int) (generated.seed() / 2 % plans.size()))
                            .loops(),
                    generated.sizes());
            assertThat(planned.check(List.of(device()), Schedule.sequential(), new Census()))
                    .as("seed %d: %s", planned.seed(), planned)
                    .isEmpty();
        });
    }
}
