package dev.isomer.models.encoder;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A text is its one id, repeated, and each token's row is that id. A step runs only when the test lets it. */
@Timeout(30)
class SharedLaneTest {
    private static final int BAD = 13;

    private static final class AnyLengths extends Encoder {
        @Override
        public int width() {
            return 1;
        }

        @Override
        boolean takes(int texts, int tokens, int longest) {
            return true;
        }

        @Override
        Lane lane(Context view, Head head, int texts, int tokens) {
            throw new AssertionError();
        }

        @Override
        public void close() {}
    }

    private record EachToken(int width, boolean perToken) implements Head {
        @Override
        public Tensor apply(Graph.Scope ops, Tensor rows) {
            return rows;
        }
    }

    private record Call(Thread thread, FutureTask<List<Float>> result) {}

    private final Semaphore permits = new Semaphore(0);
    private final Semaphore started = new Semaphore(0);
    private final List<List<Integer>> steps = new CopyOnWriteArrayList<>();
    private final SharedLane lane =
            new SharedLane(this::compute, new EachToken(1, true), new StepLimits(new AnyLengths(), 8, 10));

    private float[] compute(Step step) {
        steps.add(step.texts().stream().map(text -> text.ids[0]).toList());
        started.release();
        try {
            permits.acquire();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IsomerException(Reason.CANCELLED, "Interrupted.", e);
        }
        if (steps.getLast().contains(BAD)) {
            throw new IsomerException(Reason.INVALID_INPUT, "A bad id.");
        }
        int[] ids = step.ids();
        float[] rows = new float[ids.length];
        for (int i = 0; i < ids.length; i++) {
            rows[i] = (float) ids[i];
        }
        return rows;
    }

    private List<Float> run(int id, int length, Runnable check) {
        int[] ids = new int[length];
        Arrays.fill(ids, id);
        List<Float> rows = new ArrayList<>();
        for (float row : lane.run(new Step(List.of(new Tokens(ids))), check)[0]) {
            rows.add(row);
        }
        return rows;
    }

    private Call call(int id, int length) throws InterruptedException {
        return start(new FutureTask<>(() -> run(id, length, () -> {})));
    }

    /** Returns once the call waits, in its step or in the queue. */
    private static Call start(FutureTask<List<Float>> result) throws InterruptedException {
        Thread thread = Thread.startVirtualThread(result);
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        return new Call(thread, result);
    }

    @Test
    void aLoneCallerRunsAtOnceAndThoseThatWaitShareTheNextStepIfTheyFit() throws Exception {
        List<Call> calls = List.of(call(1, 1), call(2, 2), call(3, 9), call(4, 3));
        assertThat(steps).containsExactly(List.of(1));
        permits.release(3);
        assertThat(calls.get(1).result().get()).containsExactly(2f, 2f);
        assertThat(calls.get(2).result().get()).hasSize(9).containsOnly(3f);
        assertThat(calls.get(3).result().get()).containsExactly(4f, 4f, 4f);
        assertThat(steps).containsExactly(List.of(1), List.of(4, 2), List.of(3));
    }

    @Test
    void aLongListGivesWayAfterEachStep() throws Exception {
        Call list = start(new FutureTask<>(() -> {
            var _ = run(1, 10, () -> {});
            return run(2, 10, () -> {});
        }));
        Call other = call(3, 1);
        permits.release(3);
        assertThat(list.result().get()).containsOnly(2f);
        assertThat(other.result().get()).containsExactly(3f);
        assertThat(steps).containsExactly(List.of(1), List.of(3), List.of(2));
    }

    @Test
    void aBadTextFailsOnlyItsOwnCall() throws Exception {
        List<Call> calls = List.of(call(1, 1), call(2, 1), call(BAD, 1), call(4, 1));
        permits.release(5);
        assertThat(calls.get(1).result().get()).containsExactly(2f);
        assertThat(calls.get(3).result().get()).containsExactly(4f);
        assertThatThrownBy(calls.get(2).result()::get).hasMessageContaining("A bad id");
    }

    @Test
    void anInterruptEndsOnlyItsOwnCallWhetherThatLeadsOrWaits() throws Exception {
        List<Call> calls = List.of(call(1, 1), call(2, 1), call(3, 1), call(4, 1));
        permits.release();
        started.acquire(2);
        for (Call call : List.of(calls.get(2), calls.get(1))) {
            call.thread().interrupt();
            assertThatThrownBy(call.result()::get)
                    .isInstanceOf(ExecutionException.class)
                    .hasMessageContaining("Interrupted");
        }
        permits.release();
        assertThat(calls.get(3).result().get()).containsExactly(4f);
        assertThat(steps).containsExactly(List.of(1), List.of(2, 3, 4), List.of(4));
    }

    @Test
    void aCallThatIsCancelledWhileItWaitsLeadsNoStep() throws Exception {
        AtomicBoolean cancelled = new AtomicBoolean();
        var _ = call(1, 1);
        Call unwanted = start(new FutureTask<>(() -> run(2, 1, () -> {
            if (cancelled.get()) {
                throw new IsomerException(Reason.CANCELLED, "Cancelled.");
            }
        })));
        Call wanted = call(3, 1);
        cancelled.set(true);
        permits.release(2);
        assertThat(wanted.result().get()).containsExactly(3f);
        assertThatThrownBy(unwanted.result()::get).hasMessageContaining("Cancelled");
        assertThat(steps).containsExactly(List.of(1), List.of(3));
    }
}
