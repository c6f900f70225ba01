package org.apache.pinot.query.runtime.operator.factory;

/** Stands in for a type of the multi-stage engine, which a broker names even with that engine off. */
public interface QueryOperatorFactoryProvider {}
