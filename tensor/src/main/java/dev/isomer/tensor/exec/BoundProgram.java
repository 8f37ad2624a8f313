package dev.isomer.tensor.exec;

import dev.isomer.tensor.Program;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.HostStep;
import dev.isomer.tensor.passes.KernelGraph;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.Arena;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A plan at one set of sizes: every kernel compiled, checked and bound to its memory. A run only does the work. */
public final class BoundProgram implements Program.Invocation {
    private final GraphProgram program;
    private final SizedGraph graph;
    private final Session session;
    private final Map<String, View> inputs;
    private final Map<String, View> outputs;
    private final NodeKernels kernels;
    private final InPlaceTensors inPlace;
    private final HostSteps host;
    private final Runnable nodes;
    private final BiConsumer<String, View> upload;
    private final BiConsumer<String, View> download;

    /** Whether its memory or its constants may have gone. Guarded by the program's turn. */
    private boolean retired;

    /**
     * @param graph has its memory
     * @param candidates the tensors that {@link #run(Map, Arena)} may use in place. If there are any, nothing else runs it
     * @param last the program's latest binding, if any
     */
    BoundProgram(
            GraphProgram program,
            SizedGraph graph,
            List<InPlaceTensors.Candidate> candidates,
            @Nullable BoundProgram last,
            Session session,
            Workspace workspace,
            @Nullable WorkspaceBudget budget) {
        this.program = program;
        this.graph = graph;
        this.session = session;
        this.upload = session::upload;
        this.download = session::download;
        this.inputs = graph.views(graph.index().graph().inputs());
        this.outputs = graph.views(graph.index().graph().outputs());
        BooleanSupplier closing = program::closing;
        this.kernels = new NodeKernels(
                session,
                graph,
                last == null ? null : last.kernels,
                budget,
                workspace.tensors().byteSize());
        this.inPlace = new InPlaceTensors(session, graph, candidates, closing);
        this.host = new HostSteps(session, closing);
        this.nodes = new RunBuilder(
                        graph,
                        kernels,
                        inPlace,
                        host,
                        () -> workspace.launcher().queue(program.name(), graph, closing))
                .body();
    }

    /** Returns, by the name of each node that is a planned kernel, what decided that kernel. */
    public Map<String, KernelCache.Request> requests() {
        return kernels.requests();
    }

    /** Returns the context that it runs in. */
    public Session session() {
        return session;
    }

    /** Returns whether its program or its context is being closed. */
    public boolean closing() {
        return program.closing();
    }

    /** Runs one of its {@link #kernels} that has no call, for a caller that takes each node once: so each body of a region too. */
    public void runHostStep(KernelNode node) {
        if (node.step() instanceof HostStep.RunJava java) {
            host.runJava(node, java.body());
        } else if (node.step() instanceof HostStep.BeginLoop) {
            host.tripStarter(node).accept(0);
        }
    }

    /** Returns the inputs and outputs, in the workspace, and the nodes. A run may overwrite the inputs. */
    public KernelGraph kernels() {
        return graph.kernels();
    }

    SizedGraph graph() {
        return graph;
    }

    void retire() {
        retired = true;
    }

    @Override
    public View input(String name) {
        return named("input", inputs, name);
    }

    @Override
    public View output(String name) {
        return named("output", outputs, name);
    }

    private View named(String kind, Map<String, View> tensors, String name) {
        View tensor = tensors.get(name);
        if (tensor == null) {
            throw View.invalid(program.name() + " has no " + kind + " named " + name + "; it has " + tensors.keySet());
        }
        return tensor;
    }

    @Override
    public void run() {
        program.enter();
        try {
            if (retired) {
                throw View.invalid(program.name()
                        + " has been prepared or run for other tensors since this invocation: prepare it again");
            }
            runInTurn();
        } finally {
            program.exit();
        }
    }

    /** Does the work of {@link Program#run(Map, Arena)}. The caller has the program's turn. */
    Map<String, Tensor> run(Map<String, Tensor> tensors, @Nullable Arena arena) {
        Map<String, View> targets = RunOutputs.of(outputs, tensors, arena);
        try {
            Set<String> borrowed = inPlace.bind(tensors, targets);
            fill(tensors, borrowed);
            runInTurn();
            targets.forEach((name, target) -> {
                if (!borrowed.contains(name)) {
                    RunOutputs.copy(name, output(name), target, session.sink());
                }
            });
        } finally {
            inPlace.release();
        }
        return new LinkedHashMap<>(targets);
    }

    /** Copies the inputs into the workspace, but for those that are used where they lie. */
    void fill(Map<String, Tensor> tensors, Set<String> borrowed) {
        inputs.forEach((name, view) -> {
            if (!borrowed.contains(name)) {
                RunOutputs.copy(name, View.of(Objects.requireNonNull(tensors.get(name))), view, session.sink());
            }
        });
    }

    private void runInTurn() {
        program.states().load();
        inputs.forEach(upload);
        runNodes();
        program.requireFilesUnchanged();
        outputs.forEach(download);
        program.states().store();
    }

    /** Runs every node and waits for it. On a GPU, the inputs are not sent again and the outputs are not fetched. */
    public void runNodes() {
        nodes.run();
    }
}
