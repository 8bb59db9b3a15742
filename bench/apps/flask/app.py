"""An orders API on Flask and SQLAlchemy, with its database in memory."""

from flask import Flask, request
from sqlalchemy import StaticPool, create_engine, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"

    id: Mapped[int] = mapped_column(primary_key=True)
    customer: Mapped[str]
    cents: Mapped[int]


# A database in memory lives in one connection, so all threads share that one.
engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})
Base.metadata.create_all(engine)
with Session(engine) as setup, setup.begin():
    setup.add_all(
        Order(customer=customer, cents=cents) for customer, cents in [("ada", 450), ("ada", 380), ("alan", 450)]
    )

app = Flask(__name__)


@app.get("/")
def total():
    customer = request.args.get("customer", "ada")
    with Session(engine) as session:
        cents = session.scalar(select(func.sum(Order.cents)).where(Order.customer == customer))
    return {"customer": customer, "cents": cents or 0}
