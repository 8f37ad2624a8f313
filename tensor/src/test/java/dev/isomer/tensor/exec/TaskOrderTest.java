package dev.isomer.tensor.exec;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TaskOrderTest {
    private static final int RANGES = 4;

    private static long[][] ranges(SplittableRandom random) {
        long[][] ranges = new long[RANGES][];
        Arrays.setAll(ranges, _ -> new long[] {random.nextInt(6), random.nextInt(1, 4)});
        return ranges;
    }

    private static TaskOrder order(long[][] ranges) {
        TaskOrder order = new TaskOrder();
        for (long[] range : ranges) {
            order.add("node" + order.tasks(), "y", 0, 1, 1, false);
            order.touch(range[0], range[1], true);
        }
        return order;
    }

    private static boolean before(long[] a, long[] b) {
        return a[0] + a[1] <= b[0];
    }

    @Test
    void edgesServeOtherRangesJustIfEachStaysBelowThoseThatItWasBelow() {
        SplittableRandom random = new SplittableRandom(1);
        int served = 0;
        for (int i = 0; i < 5000; i++) {
            long[][] first = ranges(random);
            long[][] second = ranges(random);
            boolean expected = IntStream.range(0, RANGES * RANGES)
                    .allMatch(n -> !before(first[n / RANGES], first[n % RANGES])
                            || before(second[n / RANGES], second[n % RANGES]));
            assertThat(order(second)).isEqualTo(order(first));
            assertThat(order(second).keepsApart(order(first).sortedBounds())).isEqualTo(expected);
            served += expected ? 1 : 0;
        }
        assertThat(served).isBetween(50, 4000);
    }

    @Test
    void ordersWithOtherBlocksScratchOrWritersDiffer() {
        List<TaskOrder> orders = new ArrayList<>();
        for (int change = 0; change < 5; change++) {
            TaskOrder order = new TaskOrder();
            order.add(change == 1 ? "b" : "a", "y", 0, 1, change == 2 ? 2 : 1, change == 3);
            order.touch(0, 8, change == 4);
            assertThat(orders).doesNotContain(order);
            orders.add(order);
        }
    }
}
