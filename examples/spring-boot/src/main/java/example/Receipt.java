package example;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;

/** The audit row for a payment. */
@Entity
public class Receipt {
  @Id
  @GeneratedValue(strategy = GenerationType.IDENTITY)
  Long id;

  String customer;
  String paymentIntent;

  protected Receipt() {}

  Receipt(String customer, String paymentIntent) {
    this.customer = customer;
    this.paymentIntent = paymentIntent;
  }
}
