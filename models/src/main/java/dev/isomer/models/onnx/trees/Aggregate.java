package dev.isomer.models.onnx.trees;

import dev.isomer.compiler.Expr;

/** How the weights of the leaves that a row reaches are joined, in the order in which ONNX numbers them. */
public enum Aggregate {
    AVERAGE(0),
    SUM(0),
    MIN(Double.POSITIVE_INFINITY),
    MAX(Double.NEGATIVE_INFINITY);

    final double identity;

    Aggregate(double identity) {
        this.identity = identity;
    }

    double join(double a, double b) {
        return this == MIN ? Math.min(a, b) : this == MAX ? Math.max(a, b) : a + b;
    }

    Expr join(Expr a, Expr b) {
        return this == MIN ? a.min(b) : this == MAX ? a.max(b) : a.add(b);
    }

    /** A target that no leaf has a weight for gets 0. */
    Expr finish(Expr joined, int trees) {
        return this == SUM ? joined : this == AVERAGE ? joined.div(trees) : Expr.select(joined.eq(identity), 0, joined);
    }
}
