package dev.isomer.models.onnx.ops;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.List;

/** Rotary position embeddings, in ONNX's form and in ONNX Runtime's. */
final class Rotating extends OnnxNode {
    Rotating(OnnxNode node) {
        super(node);
    }

    static void define(Section<Rotating> table) {
        table.add("RotaryEmbedding", 23, Rotating::standard)
                .takes(FLOAT, LIKE_FIRST, LIKE_FIRST, INDEX.optional())
                .reads("interleaved", "num_heads", "rotary_embedding_dim");
        table.add("com.microsoft.RotaryEmbedding", 1, Rotating::contributed)
                .takes(FLOAT, INDEX, LIKE_FIRST, LIKE_FIRST)
                .reads("interleaved", "num_heads", "rotary_embedding_dim")
                .choice("is_packed_batching", "0")
                .choice("scale", "1.0");
    }

    private Tensor standard() {
        return has(3) ? at(input(3), input(1), input(2)) : rotatedInput(input(1), input(2));
    }

    /** A single position is that of the first token. */
    private Tensor contributed() {
        require(input(0).rank() >= 3, "it takes three or four dimensions, not " + input(0));
        return at(input(1).rank() == 2 ? input(1) : counted(single(1), input(0).dim(-2)), input(2), input(3));
    }

    /** Returns so many positions from each of {@code first} on, as {@code [batch or 1, tokens]}. */
    Tensor counted(Tensor first, Dim tokens) {
        return ops.add(convert(first, ElementType.I32), ops.arange(tokens).unsqueeze(0));
    }

    private Tensor at(Tensor positions, Tensor cos, Tensor sin) {
        return rotatedInput(ops.embedding(cos, positions), ops.embedding(sin, positions));
    }

    private Tensor rotatedInput(Tensor cos, Tensor sin) {
        Tensor x = input(0);
        require(x.rank() == 3 || x.rank() == 4, "it takes three or four dimensions, not " + x);
        int heads = integer("num_heads", 0);
        Dim turned = cos.dim(-1).times(2);
        Dim width = x.rank() == 4 ? x.dim(3) : heads > 0 ? x.dim(2).div(heads) : turned;
        int stated = integer("rotary_embedding_dim", 0);
        require(turned.isEqualTo(stated == 0 ? width : Dim.of(stated)), "the cosines " + cos + " do not fit " + x);
        boolean interleaved = flag("interleaved", false);
        if (x.rank() == 4) {
            return rotated(x, cos, sin, interleaved);
        }
        Tensor split = reshape(x, List.of(x.dim(0), x.dim(1), x.dim(2).div(width), width));
        return reshape(rotated(split.transpose(1, 2), cos, sin, interleaved).transpose(1, 2), x.dims());
    }

    /** Rotates the start of each head of {@code [batch, heads, tokens, width]} by angles {@code [batch, tokens, pairs]}. */
    Tensor rotated(Tensor x, Tensor cos, Tensor sin, boolean interleaved) {
        require(cos.rank() == 3 && cos.dim(2).times(2).isAtMost(x.dim(3)), "the cosines " + cos + " do not fit " + x);
        Dim turned = cos.dim(2).times(2);
        Tensor start = x.slice(3, ZERO, turned);
        Tensor y;
        if (interleaved) {
            Tensor halves = ops.ropeNeighbours(start, cos.unsqueeze(1), sin.unsqueeze(1));
            List<Dim> pairs = List.of(x.dim(0), x.dim(1), x.dim(2), Dim.of(2), cos.dim(2));
            y = reshape(reshape(halves, pairs).transpose(3, 4), start.dims());
        } else {
            y = ops.rope(start, cos.unsqueeze(1), sin.unsqueeze(1));
        }
        return turned.isEqualTo(x.dim(3))
                ? y
                : ops.concat(List.of(y, convert(x.slice(3, turned, x.dim(3)), y.type())), 3);
    }
}
