package org.apache.pinot.query.parser.utils;

import org.apache.pinot.common.config.provider.TableCache;

/** Stands in for the check that words the error of a query that does not compile. */
public final class ParserUtils {
  private ParserUtils() {}

  public static boolean canCompileWithMultiStageEngine(String query, String database, TableCache tables) {
    return false;
  }
}
