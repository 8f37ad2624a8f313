package dev.isomer.compiler.reference;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntConsumer;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Evaluates each stage in turn, element by element. Every node becomes one step that writes one cell. */
final class Interpreter {
    /** The bits of a value. */
    private static final class Cell {
        long bits;
    }

    /** The body of a stage or a fold. A node belongs to the innermost scope that binds one of its variables. */
    private record Scope(@Nullable Scope outer, List<Node> binds, Map<Object, List<Cell>> cells, List<Runnable> steps) {
        Scope(@Nullable Scope outer, List<Node> binds) {
            this(outer, binds, new HashMap<>(), new ArrayList<>());
            for (Node variable : binds) {
                cells.put(variable, List.of(new Cell()));
            }
        }

        Scope home(List<Node> free) {
            return outer == null || !Collections.disjoint(binds, free) ? this : outer.home(free);
        }

        void run() {
            for (Runnable step : steps) {
                step.run();
            }
        }
    }

    private final Binding binding;
    private final Map<Array, Operand> memory = new HashMap<>();

    private Interpreter(Binding binding) {
        this.binding = binding;
    }

    static void run(Definition definition, Binding binding) {
        Interpreter interpreter = new Interpreter(binding);
        for (int i = 0; i < definition.operands().size(); i++) {
            interpreter.memory.put(
                    definition.operands().get(i), binding.operands().get(i));
        }
        try (Arena arena = Arena.ofConfined()) {
            for (StageArray stage : definition.stages()) {
                interpreter.memory.computeIfAbsent(stage.target(), array -> interpreter.allocate(array, arena));
                Recurrence recurrence = definition.recurrence(stage);
                if (recurrence == null) {
                    interpreter.evaluator(stage, null).accept(0);
                } else if (recurrence.host().equals(stage)) {
                    interpreter.takeSteps(recurrence);
                }
            }
        }
    }

    private void takeSteps(Recurrence recurrence) {
        List<IntConsumer> stages = recurrence.stages().stream()
                .map(stage -> evaluator(stage, recurrence.axis()))
                .toList();
        for (int step = 0; step < binding.extent(recurrence.axis()); step++) {
            for (IntConsumer stage : stages) {
                stage.accept(step);
            }
        }
    }

    private Operand allocate(Array stage, Arena arena) {
        long[] shape = stage.shape().stream().mapToLong(binding::extent).toArray();
        long[] strides = new long[shape.length];
        try {
            long size = 1;
            for (int d = shape.length - 1; d >= 0; d--) {
                strides[d] = size;
                size = Math.multiplyExact(size, shape[d]);
            }
            return new Operand(
                    arena.allocate(Math.multiplyExact(size, stage.type().bytes())), stage.type(), shape, strides);
        } catch (ArithmeticException | OutOfMemoryError failure) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "there is no memory for the stage " + stage, failure);
        }
    }

    /** Returns what evaluates a stage: whole, or at a given index of the axis {@code held}. */
    private IntConsumer evaluator(StageArray stage, @Nullable AxisNode held) {
        Operand output = Objects.requireNonNull(memory.get(stage.target()));
        Scope scope = new Scope(null, List.copyOf(stage.axes()));
        Cell value = cell(stage.value(), scope);
        List<AxisNode> axes = new ArrayList<>(stage.axes());
        axes.remove(held);
        // A scan goes on from the element before, and a ranking is made for its first place.
        axes.sort(Comparator.comparing(stage.swept()::contains));
        List<Cell> place = cells(stage.place(), scope);
        StageArray.Scatter scatter = stage.scatter();
        if (scatter != null) {
            Node slot = scatter.slots().at(stage.axes().get(scatter.position()));
            place.set(scatter.position(), cell((Node) slot.div(scatter.pageSize()), scope));
            place.add(scatter.position() + 1, cell((Node) slot.mod(scatter.pageSize()), scope));
        }
        Runnable element = () -> {
            scope.run();
            long offset = 0;
            for (int d = 0; d < place.size(); d++) {
                offset += place.get(d).bits * output.strides()[d];
            }
            Elements.store(output.segment(), output.type(), offset, value.bits);
        };
        List<Cell> indices = cells(axes, scope);
        Cell step = held == null ? new Cell() : cell(held, scope);
        return index -> {
            step.bits = index;
            visit(axes, indices, 0, element);
        };
    }

    private void visit(List<AxisNode> axes, List<Cell> indices, int depth, Runnable body) {
        if (depth == axes.size()) {
            body.run();
            return;
        }
        long extent = binding.extent(axes.get(depth));
        for (int i = 0; i < extent; i++) {
            indices.get(depth).bits = i;
            visit(axes, indices, depth + 1, body);
        }
    }

    private List<Cell> cells(List<? extends Node> nodes, Scope scope) {
        List<Cell> cells = new ArrayList<>();
        for (Node node : nodes) {
            cells.add(cell(node, scope));
        }
        return cells;
    }

    private Cell cell(Node node, Scope user) {
        Scope scope = user.home(node.free());
        List<Cell> known = scope.cells().get(node);
        if (known != null) {
            return known.getFirst();
        } else if (node.form() instanceof Form.Result(Fold fold, int position)) {
            return results(fold, scope).get(position);
        }
        List<Cell> in = cells(node.form().operands(), scope);
        Cell out = new Cell();
        switch (node.form()) {
            case Form.Constant constant -> out.bits = constant.bits();
            case Form.Variable _ -> out.bits = binding.param((ParamNode) node);
            case Form.Apply apply -> {
                ScalarType type = apply.operands().getFirst().type();
                Cell a = in.getFirst();
                Cell b = in.get(in.size() / 2);
                Cell c = in.getLast();
                scope.steps().add(() -> out.bits = apply.op().evaluate(type, a.bits, b.bits, c.bits));
            }
            case Form.Select select ->
                scope.steps().add(() -> {
                    boolean holds = select.test().holds(select.left().type(), in.get(0).bits, in.get(1).bits);
                    out.bits = in.get(holds ? 2 : 3).bits;
                });
            case Form.Dot dot ->
                scope.steps().add(() -> {
                    int sum = 0;
                    for (int word = 0; word < dot.words(); word++) {
                        sum += Form.Dot.of((int) in.get(2 * word).bits, (int) in.get(2 * word + 1).bits);
                    }
                    out.bits = (int) (sum * in.getLast().bits);
                });
            case Form.Load load -> {
                Operand from = Objects.requireNonNull(memory.get(load.array()));
                scope.steps().add(() -> out.bits = read(load, from, in));
            }
            case Form.Result _, Form.Tuple _ -> throw new AssertionError(node);
        }
        scope.cells().put(node, List.of(out));
        return out;
    }

    private long read(Form.Load load, Operand from, List<Cell> index) {
        long offset = 0;
        for (int d = 0; d < index.size(); d++) {
            long at = index.get(d).bits;
            long extent = from.shape()[d];
            offset +=
                    (load.clamps(d, binding.guarded()) ? Math.clamp(at, 0, extent - 1) : Objects.checkIndex(at, extent))
                            * from.strides()[d];
        }
        return Elements.load(from.segment(), from.type(), offset);
    }

    private List<Cell> results(Fold fold, Scope scope) {
        List<Cell> known = scope.cells().get(fold);
        if (known != null) {
            return known;
        }
        List<Cell> entry = cells(fold.entry(), scope);
        List<Node> binds = new ArrayList<>(fold.carried());
        binds.add(fold.axis());
        Scope body = new Scope(scope, binds);
        Cell index = cell(fold.axis(), body);
        List<Cell> carried = cells(fold.carried(), body);
        List<Cell> updates = cells(fold.updates(), body);
        long extent = binding.extent(fold.axis());
        long[] next = new long[carried.size()];
        scope.cells().put(fold, carried);
        if (fold.role() == Fold.Role.RANKING) {
            List<Cell> swept = cells(fold.swept(), scope);
            List<Integer> order = new ArrayList<>();
            scope.steps().add(() -> {
                if (swept.stream().allMatch(axis -> axis.bits == 0)) {
                    rank(order, (int) extent, at -> {
                        index.bits = at;
                        body.run();
                        return updates.getFirst().bits;
                    });
                }
                long place = entry.get(2).bits;
                boolean filled = place >= 0 && place < Math.min(extent, entry.get(3).bits);
                carried.getFirst().bits = filled ? order.get((int) place) : -1;
            });
            return carried;
        }
        scope.steps().add(() -> {
            long resumed = fold.role() == Fold.Role.SCAN ? entry.get(1).bits - 1 : 0;
            for (int i = 0; resumed == 0 && i < next.length; i++) {
                carried.get(i).bits = entry.get(2 + i).bits;
            }
            long end = Math.min(entry.get(1).bits, extent);
            for (long at = Math.max(entry.get(0).bits, resumed); at < end; at += fold.step()) {
                index.bits = at;
                body.run();
                for (int i = 0; i < next.length; i++) {
                    next[i] = updates.get(i).bits;
                }
                for (int i = 0; i < next.length; i++) {
                    carried.get(i).bits = next[i];
                }
            }
        });
        return carried;
    }

    /** Fills {@code order} with the indices of the terms, the greatest key first. The sort is stable. */
    private static void rank(List<Integer> order, int terms, IntToLongFunction key) {
        long[] keys = new long[terms];
        Arrays.setAll(keys, key);
        order.clear();
        IntStream.range(0, terms).forEach(order::add);
        order.sort((a, b) -> Long.compare(keys[b], keys[a]));
    }
}
