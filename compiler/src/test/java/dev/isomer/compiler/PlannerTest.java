package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.jvm.JvmBackend;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Workspaces;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.plan.Ranking;
import dev.isomer.compiler.plan.Settings;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.X86Backend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceSink;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class PlannerTest {
    private static final CostConstants COSTS = CostConstants.detected()
            .withUnequalCores(false)
            .with(CostConstants.Name.L1_BYTES, 32 << 10)
            .with(CostConstants.Name.L2_BYTES, 1 << 20)
            .with(CostConstants.Name.L3_BYTES, 32 << 20);
    private static final Planner PLANNER =
            Planner.of(X86Backend.avx2()).withCosts(COSTS).withWorkers(2);

    private final Axis m = Axis.dynamic("m");
    private final Axis n = Axis.dynamic("n");
    private final Axis k = Axis.dynamic("k");
    private final Algorithm product = Algorithm.of(
            "y",
            List.of(m, n),
            Reductions.dot(
                    k, Input.f32("x", m, k).at(m, k), Input.f32("w", k, n).at(k, n)));

    private static Map<String, Integer> sizes(int rows, int columns, int terms) {
        return Map.of("m", rows, "n", columns, "k", terms);
    }

    @Test
    void anIndexThatOverflowsOnlyAtThePlannedExtentIsLeftToTheCall() {
        Algorithm hashed = Algorithm.of("y", List.of(n), Input.f32("x", n).clampedAt(n.mul(4000037)));
        LoopSchedule loops = PLANNER.plan(hashed, Map.of("n", 768)).loops();

        new Call(hashed, List.of(Call.random(1, ElementType.F32, 400)), 400).assertSameBits(loops);
        Call large = new Call(hashed, List.of(Call.random(1, ElementType.F32, 768)), 768);
        assertThatThrownBy(() -> large.assertSameBits(loops)).hasMessageContaining("overflows 32 bits");
    }

    @Test
    void onUnequalCoresAOneRowProductHasSeveralBlocksForEachWorker() {
        Axis columns = Axis.of("n", 5632);
        Axis terms = Axis.of("k", 2048);
        Algorithm row = Algorithm.of(
                "y",
                List.of(columns),
                Reductions.dot(
                        terms,
                        Input.f32("x", terms).at(terms),
                        Input.f32("w", terms, columns).at(terms, columns)));
        Plan plan =
                PLANNER.withWorkers(8).withCosts(COSTS.withUnequalCores(true)).plan(row, Map.of());

        assertThat(Lowering.lower((Nests) plan.loops(), X86Backend.avx2().machine())
                        .phases()
                        .getLast()
                        .blocks()
                        .low())
                .isGreaterThanOrEqualTo(3 * 8);
    }

    @Test
    void doublesArePricedAsTwiceAsManyVectors() {
        Algorithm doubles = Algorithm.of(
                "y",
                List.of(m, n),
                Reductions.dot(
                        k, Input.f64("x", m, k).at(m, k), Input.f64("w", k, n).at(k, n)));
        double narrow = PLANNER.plan(product, sizes(512, 512, 512)).terms().get("multiply-adds");

        assertThat(PLANNER.plan(doubles, sizes(512, 512, 512)).terms().get("multiply-adds"))
                .isBetween(1.9 * narrow, 2.5 * narrow);
    }

    @Test
    void aLookUpAtLoadedIndicesIsVectorized() {
        Expr pixel = Input.of("image", ElementType.U8, List.of(m, n)).at(m, n);
        Algorithm mapped =
                Algorithm.of("y", List.of(m, n), Input.f32("table", k).at(pixel));

        assertThat(PLANNER.plan(mapped, sizes(768, 768, 256)).loops())
                .asString()
                .contains("vectors of 8");
    }

    @Test
    void aChainOfWholeStagesTakesTurnsInTwoBuffers() {
        Source last = Input.f32("x", n);
        for (int step = 0; step < 7; step++) {
            last = Stage.of("step" + step, List.of(n), last.clampedAt(n.sub(1)).add(last.clampedAt(n.add(2))));
        }
        Definition chain = (Definition) Algorithm.of("chain", (Stage) last);
        Nests whole = Nests.of(chain);

        assertThat(Workspaces.bytes(whole, X86Backend.avx2(), Binding.of(chain, Map.of("n", 1024)), 1))
                .isEqualTo(2 * 1024 * Float.BYTES);
        new Call(chain, List.of(Call.random(1, ElementType.F32, 100)), 100).assertSameBits(whole);
    }

    @Test
    void manyRowsArePackedAndOneRowStreams() {
        Plan many = PLANNER.plan(product, sizes(1024, 1024, 1024));
        assertThat(many.packed()).isTrue();
        assertThat(many).asString().contains("registers y[6x16]: 12 accumulators of 16, w packed");
        assertThat(many.terms().get("multiply-adds")).isGreaterThan(0.7 * many.work());
        assertThat(many.operations()).isBetween(2.0 * (1 << 30), 2.02 * (1 << 30));

        Plan one = PLANNER.plan(product, sizes(1, 4096, 4096));
        assertThat(one.packed()).isFalse();
        assertThat(one.workspaceBytes()).isZero();
        assertThat(one.terms().get("memory")).isGreaterThan(0.5 * one.work());
    }

    @Test
    void upToEightRowsPassOverPanelsOfWeightsOnce() {
        Axis term = Axis.of("k", 1024);
        Axis column = Axis.of("n", 2048);
        Input x = Input.f32("x", m, term).strided(1024, 1);
        for (ElementType type : List.of(ElementType.BF16, ElementType.F32)) {
            int panel = 64 / type.bytes();
            Input w = Input.of("w", type, List.of(Axis.of("panel", 2048 / panel), term, Axis.of("row", panel)));
            Expr sum = Reductions.dot(term, x.at(m, term), w.at(column.div(panel), term, column.mod(panel)));
            Algorithm linear = Algorithm.of("y", List.of(m, column), sum);
            for (int rows = 2; rows <= 8; rows++) {
                assertThat(Planner.of(X86Backend.avx512()).withCosts(COSTS).plan(linear, Map.of("m", rows)))
                        .asString()
                        .contains("registers y[" + rows + "x", "w read in place", "prefetch w");
            }
        }
    }

    @Test
    void pagesBehindATableWithARowForEachSequenceAreReadAsVectors() {
        Axis sequence = Axis.dynamic("sequence");
        Axis used = Axis.dynamic("used");
        Axis key = Axis.of("key", used.extent().mul(64));
        Axis row = Axis.of("row", 8);
        Axis d = Axis.of("d", 64);
        Expr page = Input.i32("table", sequence, used).at(sequence, key.div(64));
        Expr paged =
                Input.f32("keys", Axis.dynamic("pages"), d, Axis.of("slot", 64)).at(page, d, key.mod(64));
        Expr query = Input.f32("x", sequence, row, d).at(sequence, row, d);
        Algorithm scores = Algorithm.of("y", List.of(sequence, row, key), Reductions.dot(d, query, paged));
        assertThat(PLANNER.plan(scores, Map.of("sequence", 2, "used", 3, "pages", 6)))
                .asString()
                .contains("keys read in place");
    }

    @Test
    void aLongChainOfClampedStencilsCompilesWithinTheOutputsBlocks() {
        Source last = Input.f32("image", m, n);
        for (int i = 0; i < 12; i++) {
            Expr sum = last.clampedAt(m.sub(1), n).add(last.clampedAt(m.add(1), n));
            last = Stage.of(
                    "s" + i, List.of(m, n), sum.add(last.clampedAt(m, n.sub(1))).add(last.clampedAt(m, n.add(1))));
        }
        Algorithm chain = Algorithm.of("chain", (Stage) last);
        LoopSchedule loops = LoopSchedule.of(chain).tile("m", 8);
        for (int i = 10; i >= 0; i--) {
            loops = loops.computeAt("s" + i, "m_tile");
        }
        new Call(chain, List.of(Call.random(1, ElementType.F32, 30, 5)), 30, 5).assertSameBits(loops);
    }

    @Test
    void aStageThatIsReadFromAfarIsComputedWhole() {
        Stage first = Stage.of("first", List.of(n), Input.f32("x", n).at(n).sqrt());
        Stage second = Stage.of("second", List.of(n), first.at(n).add(1f));
        for (Expr far :
                List.of(n.sub(5000), n.extent().sub(n), n.div(2), n.add(1).mod(n.extent()))) {
            Algorithm both = Algorithm.of("y", List.of(n), second.at(n).add(second.clampedAt(far)));
            assertThat(PLANNER.plan(both, Map.of("n", 16384)).loops())
                    .asString()
                    .contains("compute second")
                    .doesNotContain(" compute second");
        }
    }

    @Test
    void theRowsOfASparseMatrixDoNotShareATile() {
        Input starts = Input.i32("starts", Axis.of("bounds", m.extent().add(1)));
        Expr term = Input.f32("values", k)
                .at(k)
                .mul(Input.f32("x", m).at(Input.i32("columns", k).at(k)));
        Algorithm sparse = Algorithm.of(
                "y",
                List.of(m),
                Range.of(k, starts.at(m), starts.at(m.add(1))).fold(Expr.of(0f), sum -> sum.add(term)));
        assertThat(PLANNER.plan(sparse, Map.of("m", 100_000, "k", 1_600_000))
                        .loops()
                        .axes())
                .filteredOn(loop -> loop.name().startsWith("m"))
                .allMatch(loop -> loop.width().isEmpty() && loop.unroll().isEmpty());
    }

    @Test
    void aPlanThatIsTooLargeToCompileGivesWayToTheNext() {
        Settings settings = new Settings(X86Backend.avx2(), 2, Long.MAX_VALUE, COSTS, List.of());
        Plan plan = Ranking.compiled(settings, List.of(product), sizes(64, 64, 64), offered -> {
            if (offered.loops().toString().contains("vectors")) {
                throw new IsomerException(Reason.TOO_LONG, "too large");
            }
            return offered;
        });
        assertThat(plan.loops()).asString().doesNotContain("vectors");
    }

    @Test
    void aStencilsSmallStageStaysInRegisters() {
        Axis inner = Axis.of("y", m.extent().sub(2));
        Stage doubled = Stage.of(
                "doubled", List.of(m, n), Input.f32("image", m, n).at(m, n).mul(2f));
        Algorithm stencil =
                Algorithm.of("sums", List.of(inner, n), doubled.at(inner, n).add(doubled.at(inner.add(2), n)));
        Plan plan = PLANNER.plan(stencil, Map.of("m", 2000, "n", 2000));
        assertThat(plan.packed()).isFalse();
        assertThat(Workspaces.bytes(
                        (Nests) plan.loops(),
                        X86Backend.avx2(),
                        Binding.of((Definition) stencil, Map.of("m", 2000, "n", 2000)),
                        2))
                .isZero();
    }

    @Test
    void theSameQuestionGetsTheSamePlan() {
        assertThat(PLANNER.plan(product, sizes(300, 500, 700)))
                .hasToString(PLANNER.plan(product, sizes(300, 500, 700)).toString());
    }

    @Test
    void oneWorkerNeverSplitsAndMoreShareTheWork() {
        Plan alone = PLANNER.withWorkers(1).plan(product, sizes(4096, 4096, 1024));
        assertThat(alone.tasks()).isEqualTo(1);
        assertThat(alone.loops().axes()).noneMatch(LoopAxis::parallel);
        for (int workers : new int[] {2, 8, 64}) {
            CostConstants larger = COSTS.with(CostConstants.Name.TOTAL_BANDWIDTH, 6e9 * workers)
                    .with(CostConstants.Name.L3_BYTES, 4e6 * workers);
            Plan plan = PLANNER.withCosts(larger).withWorkers(workers).plan(product, sizes(4096, 4096, 1024));
            assertThat(plan.tasks()).isBetween(workers, 5 * workers);
            assertThat(alone.seconds() / plan.seconds())
                    .as("%d workers, simulated", workers)
                    .isGreaterThan(0.6 * workers);
        }
        assertThat(PLANNER.withWorkers(64).plan(product, sizes(4, 16, 16)).tasks())
                .isEqualTo(1);
    }

    @Test
    void aLaunchNeverTakesMoreWorkspaceThanItsPlanNorThePlanThanItsBudget() {
        SplittableRandom random = new SplittableRandom(1);
        int packed = 0;
        int downgraded = 0;
        for (int i = 0; i < 40; i++) {
            int[] size = random.ints(3, 1, 1500).toArray();
            // Rows of a round length collide in the cache, so the planner wants to copy them.
            size[1] = i % 2 == 0 ? size[1] : 1024;
            long budget = random.nextLong(1L << random.nextInt(8, 22));
            Plan plan = Planner.of(JvmBackend.scalar())
                    .withCosts(COSTS)
                    .withWorkers(3)
                    .withWorkspaceBudget(budget)
                    .plan(product, sizes(size[0], size[1], size[2]));
            Launch launch = new CompiledKernel(product, plan.loops(), JvmBackend.scalar(), TraceSink.none())
                    .bind(
                            List.of(
                                    Call.zeros(ElementType.F32, size[0], size[2]),
                                    Call.zeros(ElementType.F32, size[2], size[1]),
                                    Call.zeros(ElementType.F32, size[0], size[1])),
                            Map.of());
            assertThat(launch.launchBytes() + 3 * launch.workerBytes()).isLessThanOrEqualTo(plan.workspaceBytes());
            assertThat(plan.workspaceBytes()).isLessThanOrEqualTo(budget);
            packed += plan.packed() ? 1 : 0;
            downgraded += plan.downgrade().isPresent() ? 1 : 0;
        }
        assertThat(packed).isPositive();
        assertThat(downgraded).isPositive();
    }

    @Test
    void wherePackingDoesNotFitItRunsDirectAndSaysSo() {
        Plan plan = PLANNER.withWorkspaceBudget(0).plan(product, sizes(1024, 1024, 1024));
        assertThat(plan.packed()).isFalse();
        assertThat(plan.downgrade().orElseThrow().reason()).endsWith("bytes of workspace, and the budget is 0");
    }

    @Test
    void whereNothingFitsItSaysWhatWould() {
        Stage doubled = Stage.of("doubled", List.of(m), Input.f32("x", m).at(m).mul(2));
        Algorithm total = Algorithm.of("total", List.of(), Reductions.sum(m, doubled.at(m)));
        Planner alone = PLANNER.withWorkers(1);
        assertThatThrownBy(() -> alone.withWorkspaceBudget(100).plan(total, Map.of("m", 1024)))
                .hasFieldOrPropertyWithValue("reason", Reason.OUT_OF_MEMORY)
                .hasMessage("no plan of total fits the workspace budget of 100 bytes; 4096 would do");
        assertThat(alone.withWorkspaceBudget(4096)
                        .plan(total, Map.of("m", 1024))
                        .workspaceBytes())
                .isEqualTo(4096);
    }

    @Test
    void missingAndOverflowingExtentsAreRefused() {
        assertThatThrownBy(() -> PLANNER.plan(product, Map.of("m", 1, "n", 1)))
                .hasFieldOrPropertyWithValue("reason", Reason.MISSING_EXTENT);
        int most = Integer.MAX_VALUE;
        assertThatThrownBy(() -> PLANNER.plan(product, sizes(most, most, most)))
                .hasFieldOrPropertyWithValue("reason", Reason.TOO_LONG);
    }
}
