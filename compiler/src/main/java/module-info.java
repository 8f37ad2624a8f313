import org.jspecify.annotations.NullMarked;

/** One kernel: algorithms, loop schedules, lowering and back ends. */
@NullMarked
module dev.isomer.compiler {
    requires static org.jspecify;
    requires transitive dev.isomer.runtime;
}
