package dev.isomer.tensor.passes;

import dev.isomer.tensor.Hints;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.IrVerifier;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The passes, in order. None changes a bit, but for the patterns, which a graph must ask for. With assertions enabled, each one's result is verified. */
public final class Passes {
    private static final boolean VERIFY = Passes.class.desiredAssertionStatus();

    /**
     * What the passes make of a graph.
     *
     * @param graph as it was lowered
     * @param diagnostics why each refused hint was refused
     * @param constants the keys of the folded constants that the kernels read
     */
    public record Result(IrGraph graph, KernelGraph kernels, List<String> diagnostics, Set<Object> constants) {}

    private Passes() {}

    public static Result run(IrGraph traced, boolean patterns, Hints hints, FoldConstants constants) {
        Set<Object> used = new HashSet<>();
        List<String> diagnostics = new ArrayList<>();
        IrGraph graph = rewrite(verified("tracing", traced), patterns, hints);
        KernelGraph kernels = verified("lower", Lower.run(graph));
        kernels = verified("fold constants", constants.run(kernels, used));
        kernels = verified("fuse elementwise", FuseElementwise.run(kernels, hints));
        kernels = StampHints.run(kernels, hints, diagnostics);
        return new Result(graph, kernels, diagnostics, used);
    }

    /** Runs the passes that come before lowering, on a graph and on each body in it. */
    private static IrGraph rewrite(IrGraph traced, boolean patterns, Hints hints) {
        IrGraph graph = traced.withBodies(body -> rewrite(body, patterns, hints));
        if (patterns) {
            graph = verified("match GELU", MatchGelu.run(graph));
            graph = verified("match layer norm", MatchLayerNorm.run(graph));
            graph = verified("match attention", MatchAttention.run(graph));
        }
        graph = verified("prune", Prune.run(graph));
        graph = verified("merge products", MergeProducts.run(graph, hints));
        return verified("fuse rotations", FuseRotations.run(graph));
    }

    /** Runs only what an export needs: it keeps the nodes as they were written, and must know which take a hint. */
    public static Result forExport(IrGraph traced, Hints hints) {
        List<String> diagnostics = new ArrayList<>();
        IrGraph graph = verified("prune", Prune.run(traced));
        return new Result(graph, StampHints.run(Lower.run(graph), hints, diagnostics), diagnostics, Set.of());
    }

    private static IrGraph verified(String pass, IrGraph graph) {
        if (VERIFY) {
            IrVerifier.check(graph, pass);
        }
        return graph;
    }

    private static KernelGraph verified(String pass, KernelGraph kernels) {
        if (VERIFY) {
            kernels.verify(pass);
        }
        return kernels;
    }
}
