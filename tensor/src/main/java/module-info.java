import org.jspecify.annotations.NullMarked;

/** Many kernels: contexts, tensors and the op library. */
@NullMarked
module dev.isomer.tensor {
    requires static org.jspecify;
    requires transitive dev.isomer.compiler;
}
