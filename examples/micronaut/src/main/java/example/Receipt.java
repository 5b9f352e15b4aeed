package example;

import io.micronaut.core.annotation.Nullable;
import io.micronaut.data.annotation.GeneratedValue;
import io.micronaut.data.annotation.Id;
import io.micronaut.data.annotation.MappedEntity;

/** The audit row for a payment. */
@MappedEntity
public record Receipt(
    @Id @GeneratedValue @Nullable Long id, String customer, String paymentIntent) {
  static Receipt of(String customer, String paymentIntent) {
    return new Receipt(null, customer, paymentIntent);
  }
}
