package howdah;

import org.apache.hadoop.security.token.Token;

/** A delegation token, with the calls that keep it alive and end it. */
abstract class Lease {
  static final long UNKNOWN_EXPIRY = Long.MAX_VALUE;

  final Token<?> token;

  Lease(Token<?> token) {
    this.token = token;
  }

  /** Gives the time at which it now expires. */
  abstract long renew() throws Exception;

  abstract void cancel() throws Exception;
}
