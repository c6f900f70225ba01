package org.apache.pinot.query.runtime.operator.factory;

/** Stands in for a value that a broker stores as it starts, and that only the multi-stage engine uses. */
public final class DefaultQueryOperatorFactoryProvider implements QueryOperatorFactoryProvider {
  public static final DefaultQueryOperatorFactoryProvider INSTANCE = new DefaultQueryOperatorFactoryProvider();
}
