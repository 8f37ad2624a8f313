package dev.isomer.cli;

import dev.isomer.compiler.Plan;
import dev.isomer.compiler.plan.Candidate;
import dev.isomer.compiler.plan.GridPlan;
import dev.isomer.runtime.task.Recording;
import dev.isomer.tensor.tuning.Explanation;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One step's kernels, as text and as JSON.
 *
 * @param executions what the workers did in one recorded run, if a page is wanted
 * @param withSource whether to give the code of each kernel, which must then be text
 */
record ExplainedStep(
        Subject.Step step, List<Explanation> kernels, List<Recording.Execution> executions, boolean withSource) {
    /** Terms below this share of the work are left out of the text. */
    private static final double LEAST_SHARE = 0.005;

    double measured() {
        return kernels.stream().mapToDouble(Explanation::measured).sum();
    }

    double predicted() {
        return kernels.stream().mapToDouble(Explanation::predicted).sum();
    }

    String summary() {
        return Quantities.count(kernels.size(), "distinct kernel") + ", predicted " + Quantities.time(predicted())
                + ", measured " + Quantities.time(measured());
    }

    String text(String target) {
        StringBuilder text = new StringBuilder(Terminal.printable(step.title()) + ": " + summary() + "\n");
        for (Explanation kernel : kernels) {
            text.append("\n" + kernel.kernel() + "  " + Quantities.nodes(kernel.nodes()) + "   " + target + ", "
                    + Quantities.count(kernel.workers(), "worker") + ", chosen by " + chooser(kernel) + "\n");
            text.append(kernel.loops().toString().indent(2));
            reasons(kernel).forEach((label, line) -> text.append(String.format("  %-10s %s\n", label, line)));
            if (withSource) {
                text.append("\n" + source(kernel));
            }
        }
        return text.toString();
    }

    private static String source(Explanation kernel) {
        return new String(kernel.compiled().code(), StandardCharsets.US_ASCII);
    }

    static String chooser(Explanation kernel) {
        return kernel.tuned() ? "a tuning record" : "the planner";
    }

    /** Returns, by label, the lines that follow a kernel's loops. */
    Map<String, String> reasons(Explanation kernel) {
        Map<String, String> lines = new LinkedHashMap<>();
        List<String> shapes = new ArrayList<>();
        kernel.shapes().forEach((extents, count) -> shapes.add(count + " of " + Quantities.extents(extents)));
        boolean exact = List.copyOf(kernel.shapes().keySet()).equals(List.of(kernel.plannedFor()));
        lines.put(
                "launches",
                String.join(", ", shapes) + (exact ? "" : "; planned for " + Quantities.extents(kernel.plannedFor())));
        kernel.plan().ifPresent(plan -> {
            if (!tiles(plan).isEmpty()) {
                lines.put("registers", String.join("; ", tiles(plan)));
            }
            lines.put("division", division(plan));
        });
        lines.put(
                "predicted",
                Quantities.time(kernel.predicted())
                        + kernel.plan().map(ExplainedStep::terms).orElse(": the planner does not list this schedule"));
        lines.put(
                "measured",
                Quantities.time(kernel.measured()) + ", " + Quantities.percent(kernel.measured() / measured())
                        + " of the step, "
                        + Quantities.number(kernel.operations() / kernel.measured() / 1e9) + " GFLOP/s, "
                        + Quantities.number(kernel.operandBytes() / kernel.measured() / 1e9) + " GB/s of operands");
        lines.put(
                "runner-up",
                kernel.runnerUp().map(other -> runnerUp(kernel, other)).orElse("none"));
        lines.put("workspace", Quantities.bytes(kernel.workspaceBytes()));
        return lines;
    }

    private static List<String> tiles(Plan plan) {
        return (plan instanceof GridPlan grid ? grid.choices() : ((Candidate) plan).choices())
                .stream().map(line -> line.replaceFirst("^registers ", "")).toList();
    }

    private static String division(Plan plan) {
        return (plan.packed() ? "packed, " : "direct, ")
                + Quantities.count(plan.tasks(), "task")
                + (plan.division().isEmpty() ? "" : " of blocks " + Quantities.extents(plan.division()));
    }

    private static String terms(Plan plan) {
        double total =
                plan.terms().values().stream().mapToDouble(Double::doubleValue).sum();
        List<String> parts = new ArrayList<>();
        plan.terms().forEach((name, seconds) -> {
            if (seconds > 0 && seconds >= total * LEAST_SHARE) {
                parts.add(name + " " + Quantities.percent(seconds / total));
            }
        });
        return parts.isEmpty() ? "" : " (" + String.join(", ", parts) + ")";
    }

    /** Names only the tiles that differ, as attention has several. */
    private static String runnerUp(Explanation kernel, Plan other) {
        List<String> parts = new ArrayList<>(tiles(other));
        kernel.plan().ifPresent(plan -> parts.removeAll(tiles(plan)));
        if (kernel.plan().filter(plan -> division(plan).equals(division(other))).isEmpty()) {
            parts.add(division(other));
        }
        String margin = kernel.plan()
                .map(plan -> other.seconds() / plan.seconds() - 1)
                .map(more ->
                        "; predicted to take " + Quantities.percent(Math.abs(more)) + (more < 0 ? " less" : " more"))
                .orElse("");
        return (kernel.tuned() ? "the planner's choice: " : "")
                + (parts.isEmpty()
                        ? "the same tiles and division, blocked otherwise for the caches"
                        : String.join("; ", parts))
                + margin;
    }

    Map<String, Object> tree() {
        Map<String, Object> tree = new LinkedHashMap<>();
        tree.put("step", step.name());
        tree.put("measured_ms", measured() * 1e3);
        tree.put("kernels", kernels.stream().map(this::tree).toList());
        return tree;
    }

    private Map<String, Object> tree(Explanation kernel) {
        Map<String, Object> tree = new LinkedHashMap<>();
        tree.put("kernel", kernel.kernel());
        tree.put("nodes", kernel.nodes());
        tree.put("extents", List.copyOf(kernel.shapes().keySet()));
        tree.put("planned_for", kernel.plannedFor());
        tree.put("tuned", kernel.tuned());
        tree.put("loops", kernel.loops().toString());
        tree.put("measured_ms", kernel.measured() * 1e3);
        if (!Double.isNaN(kernel.predicted())) {
            tree.put("predicted_ms", kernel.predicted() * 1e3);
        }
        tree.put("operations", kernel.operations());
        tree.put("operand_bytes", kernel.operandBytes());
        tree.put("workspace_bytes", kernel.workspaceBytes());
        kernel.plan().ifPresent(plan -> tree.put("plan", tree(plan)));
        kernel.runnerUp().ifPresent(plan -> tree.put("runner_up", tree(plan)));
        if (withSource) {
            tree.put("source", source(kernel));
        }
        return tree;
    }

    private static Map<String, Object> tree(Plan plan) {
        Map<String, Double> terms = new LinkedHashMap<>(plan.terms());
        terms.replaceAll((_, seconds) -> seconds * 1e3);
        Map<String, Object> tree = new LinkedHashMap<>();
        tree.put("registers", tiles(plan));
        tree.put("packed", plan.packed());
        tree.put("tasks", plan.tasks());
        tree.put("division", plan.division());
        tree.put("predicted_ms", plan.seconds() * 1e3);
        tree.put("terms_ms", terms);
        return tree;
    }
}
