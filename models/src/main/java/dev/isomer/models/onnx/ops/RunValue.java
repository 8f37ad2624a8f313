package dev.isomer.models.onnx.ops;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** What passes between the parts of a run. An optional that holds a value is that value. */
sealed interface RunValue permits OnnxValue, TensorSequence, RunValue.Absent {
    /** An optional that holds nothing. */
    enum Absent implements RunValue {
        NOTHING
    }

    /** Returns about how much memory it takes. */
    default double bytes() {
        return this instanceof OnnxValue x
                ? (double) x.tensor().size() * x.tensor().type().bytes()
                : 0;
    }

    /** Returns it as a tensor, or refuses it. */
    default OnnxValue asTensor(String what) {
        if (this instanceof OnnxValue tensor) {
            return tensor;
        }
        throw new IsomerException(Reason.INVALID_INPUT, what + " is no tensor");
    }

    /** Returns it as a sequence, or refuses it. */
    default TensorSequence asSequence(String what) {
        if (this instanceof TensorSequence sequence) {
            return sequence;
        }
        throw new IsomerException(Reason.INVALID_INPUT, what + " is no sequence");
    }
}
