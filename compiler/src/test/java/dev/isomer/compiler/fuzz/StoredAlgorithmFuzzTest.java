package dev.isomer.compiler.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.stored.AlgorithmReader;
import dev.isomer.compiler.stored.AlgorithmWriter;
import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredOutput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.compiler.x86.Isa;
import dev.isomer.compiler.x86.MachineCode;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Schedule;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** {@code -Dfuzz.stored=N} stores, and damages, the algorithms and schedules of N seeds. */
class StoredAlgorithmFuzzTest {
    private static final int SEEDS = Integer.getInteger("fuzz.stored", 300);
    private static final int DAMAGES = 20;

    private static byte[] write(Nests loops) {
        StoredOutput out = new StoredOutput();
        AlgorithmWriter.write(loops.definition(), out);
        StoredSteps.of(loops).write(out);
        return out.toByteArray();
    }

    private static Nests read(byte[] bytes) {
        StoredInput in = new StoredInput(bytes);
        Algorithm algorithm = AlgorithmReader.read(in);
        return (Nests) StoredSteps.read(in).applyTo(algorithm);
    }

    private static byte[] code(Nests loops) {
        return new MachineCode(Lowering.lower(loops, Isa.AVX2), Isa.AVX2).bytes();
    }

    @Test
    void aStoredKernelHasTheSameEquationsScheduleAndCode() {
        for (int seed = 0; seed < SEEDS; seed++) {
            Nests loops = Case.of(seed).loops();
            Nests again = read(write(loops));
            assertThat(again.definition())
                    .as("seed %d", seed)
                    .hasToString(loops.definition().toString());
            assertThat(again.snapshot()).as("seed %d", seed).isEqualTo(loops.snapshot());
            if (seed < 40) {
                assertThat(code(again)).as("seed %d", seed).isEqualTo(code(loops));
            }
        }
    }

    @Test
    void aDamagedKernelIsRefusedOrRunsBetweenGuardPagesAsTheInterpreterDoes() {
        Map<String, Integer> outcomes = new TreeMap<>();
        List<Backend> target = List.of(Backends.best());
        for (int seed = 0; seed < SEEDS / 2; seed++) {
            Case original = Case.of(seed);
            byte[] bytes = write(original.loops());
            SplittableRandom random = new SplittableRandom(seed);
            for (int i = 0; i < DAMAGES; i++) {
                Nests loops;
                try {
                    loops = read(damaged(bytes, random));
                } catch (IsomerException refusal) {
                    outcomes.merge("refused", 1, Integer::sum);
                    continue;
                }
                Case changed = new Case(seed, List.of(), List.of(), loops, sizes(original, loops.definition()));
                if (isSmall(changed)) {
                    assertThat(changed.check(target, Schedule.sequential(), new Census()))
                            .as("seed %d: %s", seed, changed)
                            .isEmpty();
                    outcomes.merge("ran", 1, Integer::sum);
                }
            }
        }
        assertThat(outcomes).containsKeys("refused", "ran");
    }

    private static byte[] damaged(byte[] bytes, SplittableRandom random) {
        byte[] copy = bytes.clone();
        int at = random.nextInt(copy.length);
        switch (random.nextInt(6)) {
            case 0 -> copy = Arrays.copyOf(copy, at);
            case 1 -> copy[at] = (byte) random.nextInt();
            case 2 -> copy[at] = copy[random.nextInt(copy.length)];
            default -> copy[at] = (byte) (copy[at] + 2 * random.nextInt(-3, 4));
        }
        return copy;
    }

    private static Sizes sizes(Case original, Definition changed) {
        Sizes sizes = new Sizes();
        for (ParamNode param : changed.params()) {
            sizes.set(
                    param,
                    original.loops().definition().params().stream()
                            .filter(own -> own.name().equals(param.name()) && own.type() == param.type())
                            .map(original.sizes()::get)
                            .findFirst()
                            .orElse(3));
        }
        return sizes;
    }

    /** The fuzzer fills a scatter's slots without repeats, so it needs the original extents. */
    private static boolean isSmall(Case changed) {
        Definition definition = changed.loops().definition();
        return definition.axes().stream().allMatch(axis -> changed.sizes().extent(axis) <= 64)
                && definition.operands().stream()
                        .flatMap(array -> array.strides().stream())
                        .allMatch(stride -> stride <= 4096)
                && definition.stages().stream().allMatch(stage -> stage.scatter() == null);
    }

    @Test
    void theDeepestStagesInTheLongestChainAreStored() {
        Axis i = Axis.dynamic("i");
        Expr value = Input.f32("x", i).at(i);
        for (int stage = 0; stage < 48; stage++) {
            for (int depth = 0; depth < 390; depth++) {
                value = value.neg();
            }
            value = Stage.of("s" + stage, List.of(i), value).at(i);
        }
        Nests loops = Nests.of((Definition) Algorithm.of("y", List.of(i), value));
        assertThat(read(write(loops)).definition())
                .hasToString(loops.definition().toString());
    }

    @Test
    void foldsThatNeverEndAreRefusedBeforeTheStackIsFull() {
        StoredOutput out = new StoredOutput().text("y");
        out.text("constant").numbers(List.of()).text("I32").number(4);
        out.text("axis").numbers(List.of(0)).text("k");
        for (int depth = 0; depth < 100_000; depth++) {
            out.text("scan").numbers(List.of(0)).number(1);
        }
        assertThatThrownBy(() -> read(out.toByteArray())).hasMessage("its folds are nested more than 100 deep");
    }
}
