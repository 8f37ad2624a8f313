package dev.isomer.compiler.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.Plan;
import dev.isomer.compiler.Planner;
import dev.isomer.compiler.cuda.InterpretedCuda;
import dev.isomer.compiler.cuda.Ptxas;
import dev.isomer.compiler.schedule.InnerPacks;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.Schedule;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The fuzzer's cases as PTX, interpreted and assembled. {@code -Dfuzz.cases} and {@code -Dfuzz.seed} choose them. */
class PtxFuzzTest {
    private static final int CASES = Integer.getInteger("fuzz.cases", 90);
    private static final long FIRST = Long.getLong("fuzz.seed", 0);

    private final InterpretedCuda cuda = new InterpretedCuda();

    private static Stream<Case> cases() {
        return LongStream.iterate(FIRST, seed -> seed + 1).mapToObj(Case::of);
    }

    private Case planned(Case generated) {
        List<Plan> plans = Planner.of(cuda)
                .candidates(
                        List.of(generated.loops().definition()),
                        PlannedFuzzTest.extents(generated, generated.seed() % 2 == 0 ? 1 : 16),
                        2);
        return new Case(
                generated.seed(),
                List.of(),
                List.of(),
                (Nests) plans.get(Math.floorMod(generated.seed() / 2, plans.size()))
                        .loops(),
                generated.sizes());
    }

    private static boolean sharesAStage(Case any) {
        return any.loops().nests().stream()
                .anyMatch(nest -> nest.host() == null
                        && nest.loops().stream().anyMatch(Loop::onThreads)
                        && (InnerPacks.of(any.loops(), nest, true)
                                || nest.loops().stream()
                                        .anyMatch(loop ->
                                                !any.loops().guests(loop).isEmpty())));
    }

    private void check(Stream<Case> cases, int count) {
        Census census = new Census();
        List<String> failures = new ArrayList<>();
        cases.limit(count)
                .forEach(one -> one.check(List.of(cuda), Schedule.sequential(), census)
                        .ifPresent(failure -> failures.add("seed " + one.seed() + ": " + failure.what())));
        assertThat(failures).isEmpty();
        assertThat(census.of(Census.REFUSED) + census.of(Census.TOO_LONG)).isLessThanOrEqualTo(count / 4);
    }

    @Test
    void anyScheduleGivesTheInterpretersBits() {
        check(cases(), CASES);
    }

    @Test
    void soDoesOneWhoseThreadsShareAStage() {
        check(cases().filter(PtxFuzzTest::sharesAStage), Math.ceilDiv(CASES, 3));
    }

    @Test
    void soDoScansScattersRankingsAndRecurrences() {
        List<Case> all = Census.sequentialKinds(PtxFuzzTest::cases, Math.ceilDiv(CASES, 30))
                .toList();
        check(all.stream(), all.size());
    }

    @Test
    void soDoThePlannersOwn() {
        check(cases().map(this::planned), Math.ceilDiv(CASES, 3));
    }

    @Test
    void ptxasAssemblesThem(@TempDir Path folder) throws IOException {
        int each = Math.ceilDiv(CASES, 10);
        Stream.of(cases(), cases().filter(PtxFuzzTest::sharesAStage), cases().map(this::planned))
                .flatMap(some -> some.limit(each))
                .forEach(one -> cuda.compile(one.loops()));
        Ptxas.assertAssembles(cuda.modules(), folder, "-arch=sm_61", "-O0");
    }

    @Test
    void theSameScheduleGivesTheSameText() {
        for (long seed = 0; seed < 5; seed++) {
            Nests loops = Case.of(seed).loops();
            byte[] text = cuda.compile(loops).code();
            assertThat(cuda.compile(Case.of(seed).loops()).code()).isEqualTo(text);
        }
    }
}
