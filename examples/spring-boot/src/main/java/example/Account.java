package example;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Version;

/** A customer's row, which billing and the profile page both write. */
@Entity
public class Account {
  @Id String customer;
  @Version Long version;
  String email;
  long paidCents;

  protected Account() {}

  Account(String customer) {
    this.customer = customer;
  }
}
