package dev.isomer.tensor.saved;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.stored.StoredOutput;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.Session;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Damages programs behind their file's checksums. {@code -Dfuzz.programs=N} does so N times to each. */
class SavedCodeFuzzTest {
    private static final int DAMAGES = Integer.getInteger("fuzz.programs", 300);

    private final Session session = (Session) Context.builder()
            .schedule(Schedule.sequential())
            .memoryLimit(64 << 20)
            .build();

    @AfterEach
    void close() {
        session.close();
    }

    private Program load(byte[] bytes, List<Object> constants) {
        return new SavedCode(session, Path.of("f"), "p", bytes)
                .program(number -> number < constants.size() ? constants.get(number) : EveryOp.floats(2), null);
    }

    private static byte[] damaged(byte[] bytes, SplittableRandom random) {
        byte[] copy = bytes.clone();
        int at = random.nextInt(copy.length);
        switch (random.nextInt(12)) {
            case 0 -> copy = Arrays.copyOf(copy, at);
            case 1 -> copy[at] = (byte) random.nextInt();
            case 2, 3 -> copy[at] = copy[random.nextInt(copy.length)];
            case 4 -> copy[at] = (byte) random.nextInt(4);
            default -> {
                // Most bytes are letters, and a wrong one of those ends the reading at once.
                for (int tries = 0; tries < 9 && (copy[at] < 0 || copy[at] > 24); tries++) {
                    at = random.nextInt(copy.length);
                }
                copy[at] = (byte) Math.max(0, copy[at] + random.nextInt(-4, 5));
            }
        }
        return copy;
    }

    @Test
    void aDamagedProgramRunsOrIsRefusedWithAReason() {
        Map<String, Integer> outcomes = new TreeMap<>();
        Map<String, Throwable> faults = new TreeMap<>();
        EveryOp.programs(session).forEach((name, program) -> {
            SavedCode.Encoded whole = SavedCode.of((GraphProgram) program);
            SplittableRandom random = new SplittableRandom(name.hashCode());
            for (int i = 0; i < DAMAGES; i++) {
                String outcome = "refused at loading";
                try (Program loaded = load(damaged(whole.bytes(), random), whole.constants())) {
                    outcome = "refused at a run";
                    var _ = EveryOp.run(loaded);
                    outcome = "ran";
                } catch (IsomerException refusal) {
                    assertThat(refusal.getMessage()).isNotBlank();
                } catch (RuntimeException | AssertionError fault) {
                    faults.putIfAbsent(
                            name + " " + Arrays.asList(fault.getStackTrace()).subList(0, 5), fault);
                }
                outcomes.merge(outcome, 1, Integer::sum);
            }
        });
        System.out.println("damaged programs: " + outcomes);
        assertThat(faults).isEmpty();
        assertThat(outcomes).containsKeys("refused at loading", "refused at a run", "ran");
    }

    /** Returns a program up to its one input's shape. */
    private static StoredOutput start(int version) {
        StoredOutput out = new StoredOutput().text("program").number(version);
        out.text("").text("jvm").number(0).text("g").flag(false).number(0);
        return out.number(1).text("x").text("INPUT").text("F32");
    }

    @Test
    void endlessNestingAndHugeCountsAreRefusedBeforeTheyCostAnything() {
        StoredOutput sizes = start(1).number(1).flag(false);
        StoredOutput lists = start(1).number(0)
                .number(0)
                .number(1)
                .number(0)
                .number(1)
                .text("n")
                .number(0)
                .text("Flip");
        StoredOutput bodies = start(1).number(0).number(0).number(1).number(0);
        for (int depth = 0; depth < 100_000; depth++) {
            sizes.number(0).number(1).number(1).number(1).text("MIN");
            lists.number(1).text("list");
            bodies.number(1).text("n").numbers(List.of(0, 0)).text("Conditional");
            bodies.text("body").texts(List.of("x")).texts(List.of());
        }
        Map.of(
                        "a size is nested more than 200 deep", sizes,
                        "the attributes of an op are nested more than 4 deep", lists,
                        "it nests conditionals and loops more than 64 deep", bodies,
                        "it has 2000000000 sizes; the limit is 1048576", start(1).number(2_000_000_000),
                        "it ends early", start(1).number(1_000_000))
                .forEach((problem, out) -> assertThatThrownBy(() -> load(out.toByteArray(), List.of()))
                        .hasMessage("f is damaged, or from a later release: in its program p, " + problem));
    }

    @Test
    void aLaterVersionIsRefusedAsSuch() {
        assertThatThrownBy(() -> load(start(2).toByteArray(), List.of()))
                .hasMessage("f has the program p in version 2 of its format, and this release reads version 1.")
                .extracting("reason")
                .isEqualTo(Reason.UNSUPPORTED_VERSION);
    }
}
