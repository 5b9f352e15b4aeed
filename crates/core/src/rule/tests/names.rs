use crate::{
    rule::names::{Class, classify},
    testing::{START, Written, rows},
};

/// Each row is a class, a value, and the names that give that value that class.
#[test]
fn what_a_name_says_of_its_value() {
    let table = "
        order          | 1001    | [order] [order_id] [orderId] [OrderID] [ORDER_NO] [order.ref] [orderid]
        order          | 1001    | [shopOrderNumber] [WCOrderID] [shoporderid] [id_order] [order_name]
        order          | 1001    | [orderIDs] [Order-Pk] [retry_order_id]
        order          | abc     | [order_id]
        order          | a_b     | [order]
        order          | ABC     | [order]
        invoice        | 7       | [invoice_number] [inv_no] [invoice] invoice
        booking        | 7       | [bookingRef] [reservation_code]
        cart           | 7       | [cart_token] [basketid]
        purchase       | 7       | [purchase_id] [PONumber]
        transfer group | 7       | transfer_group [transferGroup] [transfergroup]
        subscription   | sub_1   | [subscription_id] [sub] subscription
        return         | 7       | [return_id] [rma] [credit_note_id] [creditMemo]
        refund         | 7       | [refund_id]
        sale           | 7       | [checkout_id] [saleId] [bill_number] [receipt_no]
        period         | 2026-10 | [billing_period] [billingMonth] [cycle] [fiscal.quarter] [week]
        period         | 2026-10 | [billingperiod] [periodstart] [period_start] period[start]
        noise          | 2       | [attempt] [retry_count] [retryCount] [retrycount] [numretries] [try]
        noise          | 2       | [attemptsMade] [invoice_attempt] [ApproximateReceiveCount] [executions]
        noise          | True    | [retry] [is_retry] [redelivered]
        noise          | 2/3     | [attempt]
        noise          | 2 of 3  | [attempt]
        noise          | 4bf92f  | [trace_id] [traceId] [traceid] [dd.trace_id] [X-B3-TraceId] [span_id]
        noise          | 4bf92f  | [traceparent] [traceParent] [sentry-trace] [x-cloud-trace-context]
        noise          | 4bf92f  | [spanid] [x-datadog-parent-id]
        noise          | a=b     | [baggage]
        noise          | order-7 | [idempotency_key] [idempotencyKey] [idem_key] [idempotency_order_id]
        noise          | x       | return_url expand[0]
        label          | 4bf92f  | [run_id] [runid] [jobId] [batch] [sidekiq_jid] [X-Request-ID] [host]
        label          | 4bf92f  | [awsrequestid] [correlation_id] [pod_name] [pod_ip] [job_started_at]
        label          | 4bf92f  | [attempt] [retry_reason] [monthly_cycle_run_id] [nonce] [SQSJobId]
        label          | 2       | [attempt_id]
        id             | 7       | [payment_id] [plan_id] [userUuid] [trace_number] [group_id] [note_id]
        id             | 7       | payment_method
        text           | 7       | [sort_order] [order_total] [job_type] [time_span] [baggage] [country]
        text           | 7       | [receive] [item_count] [sale] [reorder] [created_at] description
        text           | 7       | attempt trace_id [paid]
        text           | a=b     | [note]
        text           | credits | [purchase] [subscription]
        text           | 12/2028 | [card_exp_month] [campaign]";
    for (_, [expected, value, names]) in rows(table) {
        for name in names.split(' ') {
            let written = Written::new(&format!("amount=&customer=&{name}={value}"), START, 1);
            let class = match classify(&written.content.fields[0]) {
                Class::Reference(referent) => referent.to_string(),
                other => format!("{other:?}").to_lowercase(),
            };
            assert_eq!(class, expected, "{name}={value}");
        }
    }
}
