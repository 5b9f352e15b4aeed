package example;

import io.micronaut.core.annotation.Nullable;
import io.micronaut.data.annotation.Id;
import io.micronaut.data.annotation.MappedEntity;
import io.micronaut.data.annotation.Version;

/** A customer's row, which billing and the profile page both write. */
@MappedEntity
public record Account(
    @Id String customer, @Version @Nullable Long version, String email, long paidCents) {
  Account withEmail(String address) {
    return new Account(customer, version, address, paidCents);
  }

  Account withPayment(long cents) {
    return new Account(customer, version, email, paidCents + cents);
  }
}
